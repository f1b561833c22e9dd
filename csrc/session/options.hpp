// What a session records. Plain data, since child processes get it through shared memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace scopeline::detail {

// After `skip` steps, the first `record` of each `every` are recorded.
struct Schedule {
    uint64_t skip = 0;
    uint64_t record = 1;
    uint64_t every = 1;

    bool records(uint64_t step) const { return step >= skip && (step - skip) % every < record; }
    bool records_all() const { return skip == 0 && record >= every; }
};

struct Options {
    size_t events = 65536;
    bool gpu = false;
    bool nvtx = false;
    bool shapes = false;
    bool memory = false;
    bool flops = false;
    bool kernels = false;
    bool automatic = false;  // finds steps and phases, and samples Python stacks
    Schedule schedule{};
    bool background = false;  // the program did not ask for it, and must not notice it
};

// By their names in Python.
constexpr std::pair<const char*, bool Options::*> option_switches[] = {
    {"gpu", &Options::gpu},         {"nvtx", &Options::nvtx},   {"shapes", &Options::shapes},
    {"memory", &Options::memory},   {"flops", &Options::flops}, {"auto", &Options::automatic},
    {"kernels", &Options::kernels},
};

}  // namespace scopeline::detail
