// Which module call made which autograd nodes. PyTorch numbers each thread's nodes in order, so a
// note of the count at each entry and exit is enough.
#pragma once

#include <algorithm>
#include <deque>
#include <list>
#include <memory>

#include "bindings/scopes/guard.hpp"

namespace scopeline::detail {

// A module under the chain of modules that called it.
struct ModulePath {
    ModulePath* parent;
    uint32_t depth;  // 1 for an outermost one
    HeldGuard forward, backward, recompute;
    nb::object state;  // the Python side's
};

inline uint32_t depth_of(const ModulePath* path) { return path ? path->depth : 0; }

// The nodes from `first` up to the next stretch's.
struct Stretch {
    uint64_t first;
    ModulePath* path;        // null outside any module
    uint32_t lowest;         // the least depth since the last stretch: deeper calls are new ones
    bool forgotten = false;  // it stands for any number of stretches, and has no path
    uint64_t signature = 0;  // of what the calls that ended in it were given

    static Stretch forgotten_from(uint64_t first, uint32_t lowest) {
        return {first, nullptr, lowest, true};
    }
};

struct NodeRange {
    uint64_t first, end;
};

// It remembers the recent stretches, and older ones while their nodes are known to be alive.
class ModuleTrail {
  public:
    static constexpr size_t recent_stretches = 60'000, most_old_stretches = 1 << 21;

    using Pin = std::list<NodeRange>::const_iterator;

    explicit ModuleTrail(std::shared_ptr<const void> token) : tracker_token(std::move(token)) {}

    const std::shared_ptr<const void> tracker_token;  // the paths are that tracker's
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
        stretches.push_back({next_node, path, lowest});
    }

    // Goes to the latest stretch that has nodes.
    void sign(uint64_t next_node, uint64_t signature) {
        const nb::ft_lock_guard lock(mutex);
        if (const size_t count = next_node > 0 ? count_up_to(next_node - 1) : 0)
            stretches[count - 1].signature = mixed(stretches[count - 1].signature, signature);
    }

    // For the trail's own thread. What is pinned is needed too.
    bool is_full() const { return stretches.size() >= full_size_; }
    void forget_unneeded(std::vector<NodeRange> needed);

    Pin pin(NodeRange nodes) {
        const nb::ft_lock_guard lock(mutex);
        return pins_.insert(pins_.end(), nodes);
    }
    void unpin(Pin pin) {
        const nb::ft_lock_guard lock(mutex);
        pins_.erase(pin);
    }

    // One more than the position of the node's stretch, so 0 if it is older than all.
    size_t count_up_to(uint64_t node) const {
        // From the end, where nearly all nodes are, and the memory is still in the caches.
        size_t back = 1;
        while (back < stretches.size() && stretches[stretches.size() - back].first > node)
            back *= 4;
        const auto from = stretches.end() - ptrdiff_t(std::min(back, stretches.size()));
        return size_t(std::partition_point(from, stretches.end(),
                                           [&](const Stretch& one) { return one.first <= node; }) -
                      stretches.begin());
    }

  private:
    static constexpr size_t fewest_between_sweeps = 4096;

    std::list<NodeRange> pins_;
    size_t full_size_ = recent_stretches + fewest_between_sweeps;
};

}  // namespace scopeline::detail
