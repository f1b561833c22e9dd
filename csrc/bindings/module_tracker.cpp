#include "bindings/module_tracker.hpp"

namespace scopeline::detail {

[[gnu::hot]] uint64_t ModuleTracker::note(ModulePath* path) {
    const uint64_t number = next_node();
    try {
        std::shared_ptr<Trail>& trail = ModuleThread::of(*this).trail;
        if (!trail) {
            const nb::ft_lock_guard lock(mutex);
            if (trails.size() == most_trails) trails.pop_front();
            trail = trails.emplace_back(std::make_shared<Trail>(++last_serial));
        }
        trail->note(number, path);
    } catch (const std::bad_alloc&) {
        // These nodes go to the module before.
    }
    return number;
}

}  // namespace scopeline::detail
