#include "bindings/torch/stamp.hpp"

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

nb::object Stamp::make(std::shared_ptr<Trail> trail, NodeRange nodes) {
    return nb::cast(new Stamp(std::move(trail), nodes), nb::rv_policy::take_ownership);
}

const Stamp* Stamp::on(nb::handle node) { return stamp_in(nb::getattr(node, metadata_name)); }

void bind_stamp(nb::module_& module) {
    metadata_name = interned("metadata");
    stamp_key = interned("scopeline");
    nb::class_<Stamp>(module, "Stamp").def("put_on", put_stamp_on);
}

}  // namespace scopeline::detail
