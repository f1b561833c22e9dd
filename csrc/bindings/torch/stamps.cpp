#include "bindings/torch/stamps.hpp"

#include "bindings/python/gil.hpp"
#include "bindings/torch/node_release.hpp"

namespace scopeline::detail {
namespace {

constexpr char stamp_capsule[] = "scopeline.stamp";

PyObject *metadata_name, *stamp_key, *node_name, *base_name;

// Null for any other object.
const Stamp* as_stamp(PyObject* object) {
    if (!PyCapsule_IsValid(object, stamp_capsule)) return nullptr;
    return static_cast<const Stamp*>(PyCapsule_GetPointer(object, stamp_capsule));
}

const Stamp* stamp_in(nb::handle metadata) {
    return as_stamp(PyDict_GetItem(metadata.ptr(), stamp_key));
}

// A call that only hands an earlier one's output on leaves its stamp, but a caller's covers more.
void put_stamp(nb::handle capsule, nb::handle tensor) {
    const nb::object node = nb::getattr(tensor, node_name);
    if (node.is_none()) return;
    bound_release_depth(node);
    const nb::object metadata = nb::getattr(node, metadata_name);
    const Stamp &stamp = *as_stamp(capsule.ptr()), *earlier = stamp_in(metadata);
    if (!earlier ||
        (earlier->trail == stamp.trail && earlier->nodes().first >= stamp.nodes().first))
        metadata[nb::handle(stamp_key)] = capsule;
    // An operation in place drops a view's own node.
    if (const nb::object base = nb::getattr(tensor, base_name); !base.is_none())
        put_stamp(capsule, base);
}

}  // namespace

const Stamp* Stamp::on(nb::handle node) { return stamp_in(nb::getattr(node, metadata_name)); }

void Stamper::stamp(nb::handle result, std::shared_ptr<ModuleTrail> trail, NodeRange nodes) const {
    auto own = std::make_unique<Stamp>(std::move(trail), nodes);
    const nb::object capsule = checked(
        PyCapsule_New(own.get(), stamp_capsule, [](PyObject* self) { delete as_stamp(self); }));
    static_cast<void>(own.release());
    try {
        if (result.type().is(tensor_type) &&
            checked(call_python(is_overridden.ptr(), result.ptr())).is(Py_False))
            put_stamp(capsule, result);
        else
            checked(call_python(stamp_any.ptr(), result.ptr(), capsule.ptr()));
    } catch (const nb::python_error& error) {
        if (!error.matches(PyExc_Exception)) throw;
    }
}

void bind_stamps(nb::module_& module) {
    metadata_name = interned("metadata");
    stamp_key = interned("scopeline");
    node_name = interned("grad_fn");
    base_name = interned("_base");
    nb::class_<Stamper>(module, "Stamper").def(nb::init<nb::object, nb::object, nb::object>());
    module.def("put_stamp", put_stamp);
}

}  // namespace scopeline::detail
