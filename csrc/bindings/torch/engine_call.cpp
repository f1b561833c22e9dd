#include "bindings/torch/engine_call.hpp"

namespace scopeline::detail {
namespace {

PyObject* root_name;

// Of a tensor, or of a GradientEdge.
nb::object node_of(nb::handle output) {
    if (PyTuple_Check(output.ptr())) return nb::getattr(output, "node");
    return nb::getattr(output, root_name);
}

template <class Action, class Ending>
nb::object ending_with(Action action, Ending ending) {
    nb::object result;
    try {
        result = action();
    } catch (const std::exception&) {
        ending();
        throw;
    }
    ending();
    return result;
}

}  // namespace

EngineCall::EngineCall(nb::handle engine, nb::tuple arguments, nb::dict keywords)
    : engine_(nb::borrow(engine)),
      arguments_(std::move(arguments)),
      keywords_(std::move(keywords)) {
    try {
        read_arguments();
    } catch (const nb::python_error& error) {
        if (!error.matches(PyExc_Exception)) throw;
        roots.clear();
    }
}

void EngineCall::read_arguments() {
    const nb::handle outputs = argument(0, "tensors"), wanted = argument(4, "inputs");
    keeps_graph = is_true(argument(2, "keep_graph"));
    creates_graph = is_true(argument(3, "create_graph"));
    if (PyTuple_CheckExact(wanted.ptr())) inputs = nb::borrow<nb::tuple>(wanted);
    if (!PyTuple_Check(outputs.ptr()) || argument(3, "create_graph").is_none()) return;
    for (nb::handle output : nb::borrow<nb::tuple>(outputs)) roots.append(node_of(output));
}

nb::handle EngineCall::argument(size_t position, const char* name) const {
    if (position < arguments_.size()) return PyTuple_GET_ITEM(arguments_.ptr(), position);
    PyObject* value = PyDict_GetItemString(keywords_.ptr(), name);
    return value ? value : Py_None;
}

nb::object EngineCall::run() {
    if (!pass) return run_engine();
    // On this thread the scopes nest under the caller's, and all of them end with the pass.
    PyObject* use_threads = engine().use_threads.ptr();
    const nb::object used_threads = checked(call_python(engine().uses_threads.ptr()));
    checked(call_python(use_threads, Py_False));
    const nb::object gradients = ending_with(
        [&] { return run_pass(); }, [&] { checked(call_python(use_threads, used_threads.ptr())); });
    if (creates_graph) pass->stamp(gradients);
    return gradients;
}

nb::object EngineCall::run_pass() {
    return ending_with([&] { return pass->enter(), run_engine(); }, [&] { pass->exit(); });
}

nb::object EngineCall::run_engine() const {
    PyObject* gradients =
        call_python_with(engine().run_backward.ptr(), arguments_.ptr(), keywords_.ptr());
    if (gradients) return nb::steal(gradients);
    nb::python_error error;
    checked(call_python(engine().on_failure.ptr()));
    throw error;
}

void bind_engine_call(nb::module_& module) {
    root_name = interned("grad_fn");
    nb::class_<Engine>(module, "Engine")
        .def(nb::init<nb::object, nb::object, nb::object, nb::object>());
    nb::class_<HookedPass>(module, "HookedPass")
        .def_ro("signature", &HookedPass::signature)
        .def_ro("other_nodes", &HookedPass::other_nodes);
    nb::class_<EngineCall>(module, "EngineCall")
        .def("run", &EngineCall::run)
        .def_ro("roots", &EngineCall::roots)
        .def_ro("inputs", &EngineCall::inputs)
        .def_ro("keeps_graph", &EngineCall::keeps_graph)
        .def_prop_ro("hooked", [](const EngineCall& self) { return self.pass.get(); });
}

}  // namespace scopeline::detail
