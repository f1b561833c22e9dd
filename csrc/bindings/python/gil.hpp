// Whatever may have to take the GIL back: a release, or a call of Python code.
#pragma once

#include <Python.h>
#include <cxxabi.h>
#include <thread>

namespace scopeline::detail {

// At shutdown an older Python ends a daemon thread that asks for the GIL by unwinding it, which no
// frame of ours could survive. Newer ones leave it hanging, and so do we.
template <class Action>
auto hanging_at_shutdown(Action action) {
    try {
        return action();
    } catch (abi::__forced_unwind&) {
        for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
    }
}

// A new reference, or null.
template <class... Objects>
PyObject* call_python(PyObject* function, Objects*... arguments) {
    PyObject* const values[] = {arguments..., nullptr};
    return hanging_at_shutdown(
        [&] { return PyObject_Vectorcall(function, values, sizeof...(arguments), nullptr); });
}

inline PyObject* call_python_with(PyObject* function, PyObject* arguments, PyObject* keywords) {
    return hanging_at_shutdown([&] { return PyObject_Call(function, arguments, keywords); });
}

// For a Python thread, which may hold it already.
template <class Action>
auto with_gil(Action action) {
    struct Held {
        const PyGILState_STATE before = hanging_at_shutdown(PyGILState_Ensure);
        ~Held() { PyGILState_Release(before); }
    } held;
    return action();
}

template <class Action>
auto without_gil(Action action) {
    struct Released {
        PyThreadState* const state = PyEval_SaveThread();
        ~Released() {
            hanging_at_shutdown([&] { PyEval_RestoreThread(state); });
        }
    } released;
    return action();
}

}  // namespace scopeline::detail
