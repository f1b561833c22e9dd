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
inline PyObject* call_in_scope(const HeldGuard& guard, PyObject* function, PyObject* arguments,
                               PyObject* keywords) {
    const Owner owner = owner_at(&function);
    if (!guard.try_enter(owner)) {
        PyObject* entered = enter_as(guard.site, owner);
        if (!entered) return nullptr;
        Py_DECREF(entered);
    }
    PyObject* result = call_python_with(function, arguments, keywords);
    if (!result || !guard.try_exit(owner)) leave(guard.site, owner);
    return result;
}

}  // namespace scopeline::detail
