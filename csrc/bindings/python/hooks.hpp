// The Python functions that native code calls. The package installs them as it is imported.
#pragma once

#include <Python.h>

namespace scopeline::detail {

struct Hooks {
    PyObject* decorate;        // (guard, function) -> function
    PyObject* name_of;         // (function) -> str
    PyObject* make_profile;    // (ProfileData) -> Profile
    PyObject* print_guard;     // (ProfileData) -> None
    PyObject* given_stream;    // (stream) -> (handle, device)
    PyObject* current_stream;  // () -> (handle, device, owner) | None
    PyObject* as_amount;       // (what count() was given) -> float | None
    PyObject* as_label;        // (what tag() was given) -> str | int | float
};

inline Hooks hooks;

}  // namespace scopeline::detail
