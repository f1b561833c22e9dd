#include "bindings/scopes/task_parent.hpp"

namespace scopeline::detail {
namespace {

PyObject* variable;
PyTypeObject* note_type;

}  // namespace

nb::handle TaskParent::create_variable() {
    const destructor destroy = [](PyObject* self) {
        Py_XDECREF(reinterpret_cast<Note*>(self)->context);
        free_instance(self);
    };
    // For code that serialises a context. Anywhere else a place means nothing, so it becomes None.
    const PyCFunction reduce = [](PyObject*, PyObject*) {
        return Py_BuildValue("O()", Py_TYPE(Py_None));
    };
    static PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, nullptr}, {}};
    note_type = make_type("scopeline._native.Place", sizeof(Note), 0,
                          {slot(Py_tp_dealloc, destroy), slot(Py_tp_methods, methods)});
    variable = checked(PyContextVar_New("scopeline", nullptr)).release().ptr();
    return variable;
}

Place TaskParent::inherited(PyObject* context) {
    PyObject* value = nullptr;
    if (PyContextVar_Get(variable, nullptr, &value) != 0 || !value) return {};
    const nb::object owned = nb::steal(value);
    if (Py_TYPE(value) != note_type) return {};
    // Tasks that share one context are siblings, whatever scope one of them has open.
    const Note& note = *reinterpret_cast<Note*>(value);
    return refers_to(note.context, context) ? note.inherited : note.place;
}

bool TaskParent::replace(PyObject* context) {
    const QuietSection quiet;
    forget();
    note_ = nb::steal(PyType_GenericAlloc(note_type, 0));
    if (!note_) return false;
    Note& note = *reinterpret_cast<Note*>(note_.ptr());
    note.inherited = inherited(context);
    note.context = PyWeakref_NewRef(context, nullptr);
    if (!nb::steal(PyContextVar_Set(variable, note_.ptr())).is_valid()) return false;
    variables_ = nb::steal(PyWeakref_NewRef(fields_of_context(context)->variables, nullptr));
    return true;
}

}  // namespace scopeline::detail
