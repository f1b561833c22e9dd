// Which module call made which autograd nodes. PyTorch numbers each thread's nodes in order, so a
// note of the count at each entry and exit is enough.
#pragma once

#include <algorithm>
#include <deque>
#include <memory>

#include "bindings/guard.hpp"

namespace scopeline::detail {

// A module under the chain of modules that called it.
struct ModulePath {
    ModulePath* parent;
    uint32_t depth;  // 1 for an outermost one
    HeldGuard forward, backward, recompute;
    nb::object state;                 // the Python side's
    std::vector<nb::object> hooks{};  // by Visit::keep
};

inline uint32_t depth_of(const ModulePath* path) { return path ? path->depth : 0; }

// The nodes from `first` up to the next stretch's.
struct Stretch {
    uint64_t first;
    ModulePath* path;    // null outside any module
    uint32_t lowest;     // the least depth since the last stretch: deeper calls are new ones
    bool spent = false;  // a backward pass has been through it
};

class Trail {
  public:
    static constexpr size_t most_stretches = 1 << 16;

    explicit Trail(uint64_t number) : serial(number) {}

    const uint64_t serial;
    nb::ft_mutex mutex;
    std::deque<Stretch> stretches;

    void note(uint64_t next_node, ModulePath* path) {
        const nb::ft_lock_guard lock(mutex);
        if (stretches.empty()) return stretches.push_back({next_node, path, 0});
        Stretch& last = stretches.back();
        const uint32_t lowest = std::min(depth_of(last.path), depth_of(path));
        if (last.first == next_node) {
            last = {next_node, path, std::min(last.lowest, lowest)};
            return;
        }
        if (stretches.size() == most_stretches) stretches.pop_front();
        stretches.push_back({next_node, path, lowest});
    }

    // One more than the position of the node's stretch, so 0 if it is older than all.
    size_t count_up_to(uint64_t node) const {
        return size_t(std::partition_point(stretches.begin(), stretches.end(),
                                           [&](const Stretch& one) { return one.first <= node; }) -
                      stretches.begin());
    }
};

}  // namespace scopeline::detail
