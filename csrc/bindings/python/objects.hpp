// Small helpers over Python objects. Strings keep their lone surrogates both ways.
#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>
#include <vector>

namespace scopeline::detail {

namespace nb = nanobind;

inline nb::object checked(PyObject* result) {
    if (!result) throw nb::python_error();
    return nb::steal(result);
}

// It lives as long as the process.
inline PyObject* interned(const char* text) {
    return checked(PyUnicode_InternFromString(text)).release().ptr();
}

inline bool is_true(nb::handle value) {
    const int truth = PyObject_IsTrue(value.ptr());
    if (truth < 0) throw nb::python_error();
    return truth;
}

// None once it has gone.
inline nb::object referent_of(nb::handle weak) {
#if PY_VERSION_HEX >= 0x030d0000
    PyObject* object;
    return PyWeakref_GetRef(weak.ptr(), &object) > 0 ? nb::steal(object) : nb::none();
#else
    return nb::borrow(PyWeakref_GET_OBJECT(weak.ptr()));
#endif
}

inline std::string to_bytes(nb::handle text) {
    const nb::object bytes =
        checked(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogatepass"));
    return {PyBytes_AS_STRING(bytes.ptr()), size_t(PyBytes_GET_SIZE(bytes.ptr()))};
}

inline nb::object to_str(std::string_view bytes) {
    return checked(PyUnicode_DecodeUTF8(bytes.data(), Py_ssize_t(bytes.size()), "surrogatepass"));
}

template <class Items, class Convert>
nb::list list_of(const Items& items, Convert convert) {
    nb::list list;
    for (const auto& item : items) list.append(convert(item));
    return list;
}

template <class Pointer>
PyType_Slot slot(int id, Pointer pointer) {
    return {id, reinterpret_cast<void*>(pointer)};
}

template <class Function>
PyCFunction as_c_function(Function* function) {
    return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
}

// A type that only native code instantiates. It lives as long as the process.
inline PyTypeObject* make_type(const char* name, size_t size, unsigned flags,
                               std::vector<PyType_Slot> slots) {
    slots.push_back({0, nullptr});
    flags |= Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION;
    PyType_Spec spec{name, int(size), 0, flags, slots.data()};
    return reinterpret_cast<PyTypeObject*>(checked(PyType_FromSpec(&spec)).release().ptr());
}

inline void free_instance(PyObject* self) {
    PyTypeObject* type = Py_TYPE(self);
    type->tp_free(self);
    Py_DECREF(type);
}

// Runs nanobind-style code inside a hand-written C function.
template <class Action>
PyObject* translating_errors(Action action) {
    try {
        return action().release().ptr();
    } catch (nb::python_error& error) {
        error.restore();
    } catch (const std::bad_alloc&) {
        PyErr_NoMemory();
    }
    return nullptr;
}

template <class... Arguments>
[[noreturn]] void raise_error(PyObject* type, const char* format, Arguments... arguments) {
    PyErr_Format(type, format, arguments...);
    throw nb::python_error();
}

// sys.modules. The interpreter's own getter aborts late in its shutdown.
inline PyObject* loaded_modules;

// A module that the program has imported, or else null. Never imports, and runs no Python code.
inline nb::object loaded_module(const char* name) {
    PyObject* module = PyDict_GetItemString(loaded_modules, name);
    return nb::borrow(module == Py_None ? nullptr : module);
}

}  // namespace scopeline::detail
