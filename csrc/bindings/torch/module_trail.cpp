#include "bindings/torch/module_trail.hpp"
#include "bindings/torch/node_release.hpp"

namespace scopeline::detail {
namespace {

PyObject *metadata_name, *stamp_key;

const Stamp* stamp_in(nb::handle metadata) {
    PyObject* found = PyDict_GetItem(metadata.ptr(), stamp_key);
    return found && nb::isinstance<Stamp>(found) ? nb::inst_ptr<Stamp>(found) : nullptr;
}

// A call that only hands an earlier one's output on leaves its stamp, but a caller's covers more.
void put_stamp_on(nb::pointer_and_handle<Stamp> stamp, nb::handle node) {
    bound_release_depth(node);
    const nb::object metadata = nb::getattr(node, metadata_name);
    const Stamp* earlier = stamp_in(metadata);
    if (!earlier ||
        (earlier->trail == stamp.p->trail && earlier->nodes().first >= stamp.p->nodes().first))
        metadata[nb::handle(stamp_key)] = stamp.h;
}

}  // namespace

void ModuleTrail::forget_unneeded(std::vector<NodeRange> needed) {
    const nb::ft_lock_guard lock(mutex);
    const size_t old = stretches.size() - recent_stretches;
    std::copy_if(pins_.begin(), pins_.end(), std::back_inserter(needed),
                 [&](const NodeRange& pin) { return pin.first <= stretches[old].first; });
    std::sort(needed.begin(), needed.end(),
              [](const auto& left, const auto& right) { return left.first < right.first; });

    size_t kept = 0;
    auto range = needed.begin();
    for (size_t at = 0; at < old; ++at) {
        const Stretch stretch = stretches[at];
        while (range != needed.end() && range->end < stretch.first) ++range;
        // Those on either side of a range too: they lead from one call to the next.
        if (range != needed.end() && range->first <= stretches[at + 1].first && !stretch.forgotten)
            stretches[kept++] = stretch;
        else if (kept > 0 && stretches[kept - 1].forgotten)
            stretches[kept - 1].lowest = std::min(stretches[kept - 1].lowest, stretch.lowest);
        else
            stretches[kept++] = Stretch::forgotten_from(stretch.first, stretch.lowest);
    }
    stretches.erase(stretches.begin() + ptrdiff_t(kept), stretches.begin() + ptrdiff_t(old));

    if (kept > most_old_stretches) {
        const uint64_t first = stretches.front().first;
        stretches.erase(stretches.begin(),
                        stretches.begin() + ptrdiff_t(kept - most_old_stretches));
        stretches.front() = Stretch::forgotten_from(first, 0);
    }
    // The more there is to go through, the rarer, so that a note costs the same on average.
    full_size_ = stretches.size() + std::max(fewest_between_sweeps, kept / 2);
}

nb::object Stamp::make(std::shared_ptr<ModuleTrail> trail, NodeRange nodes) {
    return nb::cast(new Stamp(std::move(trail), nodes), nb::rv_policy::take_ownership);
}

const Stamp* Stamp::on(nb::handle node) { return stamp_in(nb::getattr(node, metadata_name)); }

void bind_stamp(nb::module_& module) {
    metadata_name = interned("metadata");
    stamp_key = interned("scopeline");
    nb::class_<Stamp>(module, "Stamp").def("put_on", put_stamp_on);
}

}  // namespace scopeline::detail
