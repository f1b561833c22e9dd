#include "bindings/torch/module_tracker.hpp"

namespace scopeline::detail {
namespace {

std::vector<NodeRange> nodes_of_open_calls(const ModuleThread& thread) {
    std::vector<NodeRange> ranges;
    for (const ModulePlace& place : thread.places) {
        if (place.pass)
            ranges.push_back({place.first_node, UINT64_MAX});
        else if (place.noted)
            ranges.push_back({place.first_node, place.first_node + place.nodes_of_long_call});
    }
    return ranges;
}

}  // namespace

[[gnu::hot]] uint64_t ModuleTracker::note(ModuleThread& thread, ModulePath* path) {
    const uint64_t number = next_node();
    try {
        if (!thread.trail) thread.trail = std::make_shared<Trail>(token);
        // On the way in only: a call that has just ended has no stamp yet.
        if (path && thread.trail->is_full() && path != thread.place().noted)
            thread.trail->forget_unneeded(nodes_of_open_calls(thread));
        thread.trail->note(number, path);
    } catch (const std::bad_alloc&) {
        // These nodes go to the module before.
    }
    return number;
}

}  // namespace scopeline::detail
