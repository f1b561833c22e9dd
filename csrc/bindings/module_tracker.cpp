#include "bindings/module_tracker.hpp"

namespace scopeline::detail {

uint64_t ModuleTracker::note(ModulePath* path) {
    const nb::error_scope pending;
    const nb::object count = nb::steal(call_python(next_node.ptr()));
    if (!count.is_valid()) return 0;
    const uint64_t number = PyLong_AsUnsignedLongLong(count.ptr());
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
