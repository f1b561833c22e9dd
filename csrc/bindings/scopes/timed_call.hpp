// Calls Python code inside a scope, with no Python frame of our own.
#pragma once

#include "bindings/python/gil.hpp"
#include "bindings/scopes/guard.hpp"

namespace scopeline::detail {

// For a scope, not a perf_guard, so nothing can go wrong. A pending exception stays.
inline void leave(Site& site, Owner owner) {
    if (SCOPELINE_UNLIKELY(PyErr_Occurred())) {
        const QuietSection quiet;
        Py_XDECREF(exit_as(site, owner));
    } else {
        Py_XDECREF(exit_as(site, owner));
    }
}

// A new reference, or null.
inline PyObject* call_in_scope(Site& site, PyObject* function, PyObject* arguments,
                               PyObject* keywords) {
    const Owner owner = owner_at(&function);
    if (!try_enter_as(site, owner)) {
        PyObject* entered = enter_as(site, owner);
        if (!entered) return nullptr;
        Py_DECREF(entered);
    }
    PyObject* result = call_python_with(function, arguments, keywords);
    if (!result || !try_exit_as(site, owner)) leave(site, owner);
    return result;
}

}  // namespace scopeline::detail
