// How much of the machine the process may use.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace scopeline::detail {

// The tightest limit among the process's control groups, of version 1 or 2.
struct CpuQuota {
    double cores;
    std::string folder;

    static std::optional<CpuQuota> find();
    std::optional<int64_t> throttled_time() const;
};

// How many more bytes it can take before the machine, a control group or its own limit refuses.
std::optional<int64_t> memory_room();

}  // namespace scopeline::detail
