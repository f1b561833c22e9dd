#include "bindings/scopes/parents.hpp"

#include "bindings/python/gil.hpp"
#include "bindings/scopes/python_thread.hpp"

namespace scopeline::detail {
namespace {

PyObject* root_parent;

PyObject* here_call(PyObject*, PyObject*) {
    if (!may_record()) return Py_NewRef(root_parent);
    PythonThread::current();  // which switches to the running task's scopes
    const Parent parent = runtime->here();
    if (!parent.path) return Py_NewRef(root_parent);
    return translating_errors([&] { return nb::cast(Parent(parent)); });
}

// run_errand(parent, function, *arguments, **keywords), with no Python frame of its own.
PyObject* run_errand(PyObject*, PyObject* const* values, Py_ssize_t count, PyObject* keywords) {
    const Parent* parent = count >= 2 ? as_parent(values[0]) : nullptr;
    if (!parent) return PyErr_Format(PyExc_TypeError, "expected a parent and a function");
    PythonThread* thread = PythonThread::begin_errand(*parent);
    PyObject* result = hanging_at_shutdown(
        [&] { return PyObject_Vectorcall(values[1], values + 2, size_t(count - 2), keywords); });
    if (thread) thread->end_errand();
    return result;
}

constexpr const char* here_doc = R"(here()
--

The innermost open scope, as a parent for work on another thread or task: scope(name, parent=...).)";

}  // namespace

void bind_parents(nb::module_& module) {
    nb::class_<Parent> type(module, "Parent",
                            "A place in the tree of scopes: ROOT, or what here() gave.");
    type.def("__repr__",
             [](const Parent& self) { return self.path ? "<scopeline.Parent>" : "scopeline.ROOT"; })
        .def("__copy__", [](nb::object self) { return self; })
        .def("__deepcopy__", [](nb::object self, nb::handle) { return self; })
        // In another process it means nothing.
        .def("__reduce__", [](const Parent&) {
            return nb::make_tuple(nb::module_::import_("pkgutil").attr("resolve_name"),
                                  nb::make_tuple("scopeline:ROOT"));
        });
    type.attr("__module__") = "scopeline";
    parent_type = reinterpret_cast<PyTypeObject*>(type.ptr());
    root_parent = nb::cast(Parent{}).release().ptr();
    share_among_threads(root_parent);
    module.attr("ROOT") = nb::handle(root_parent);

    static PyMethodDef definitions[] = {
        {"here", here_call, METH_NOARGS, here_doc},
        {"run_errand", as_c_function(run_errand), METH_FASTCALL | METH_KEYWORDS, nullptr}};
    for (PyMethodDef& definition : definitions)
        module.attr(definition.ml_name) =
            checked(PyCFunction_NewEx(&definition, module.ptr(), nb::str("scopeline").ptr()));
    module.def("claiming_guard", [] {
        if (recording_number() == 0) return uint64_t{0};
        PythonThread::current();
        const Node* node = scopeline_private_thread->current;
        return node ? guard_of(node->claim) : 0;
    });
}

}  // namespace scopeline::detail
