// All that the binding assumes of CPython beyond its documented API. It holds from 3.11 to 3.15.
#pragma once

#include <Python.h>

#include <cstdint>

#if PY_VERSION_HEX < 0x030b0000 || PY_VERSION_HEX >= 0x03100000
#error "scopeline supports CPython 3.11 to 3.15"
#endif

namespace scopeline::detail {

// The address of the running interpreter frame. A generator's stays the same for its life.
inline uintptr_t running_frame(const PyThreadState* state) {
#if PY_VERSION_HEX >= 0x030d0000
    return reinterpret_cast<uintptr_t>(state->current_frame);
#else
    return reinterpret_cast<uintptr_t>(state->cframe->current_frame);
#endif
}

// The same address, for a frame object: PyFrameObject, in pycore_frame.h.
inline uintptr_t interpreter_frame_of(const PyFrameObject* frame) {
    struct Fields {
        PyObject base;
        PyObject* back;
        uintptr_t interpreter_frame;
    };
    return reinterpret_cast<const Fields*>(frame)->interpreter_frame;
}

// PyContext, in pycore_context.h. `variables` is immutable, and a copy of the context shares it.
struct ContextFields {
    PyObject base;
    PyObject* previous;
    PyObject* variables;
    PyObject* weak_references;
    int entered;
};

inline const ContextFields* fields_of_context(PyObject* context) {
    return reinterpret_cast<const ContextFields*>(context);
}

// Borrowed, or null. No descriptor is asked.
inline PyObject* class_attribute(PyObject* object, PyObject* name) {
    return _PyType_Lookup(Py_TYPE(object), name);
}

// Only to compare: no reference is taken.
inline bool refers_to(PyObject* weak, const void* object) {
    return weak && reinterpret_cast<PyWeakReference*>(weak)->wr_object == object;
}

// For a new object that every thread uses until the process ends. With no GIL, the threads would
// otherwise fight over its reference count.
inline void share_among_threads([[maybe_unused]] PyObject* object) {
#ifdef Py_GIL_DISABLED
    if (PyObject_IS_GC(object)) PyObject_GC_UnTrack(object);
    object->ob_tid = _Py_UNOWNED_TID;
    object->ob_ref_local = _Py_IMMORTAL_REFCNT_LOCAL;
    object->ob_ref_shared = 0;
#endif
}

// The same, for an object that can end: the interpreter then counts no references from its stacks,
// and leaves the object to the collector.
inline void defer_counting([[maybe_unused]] PyObject* object) {
#if defined(Py_GIL_DISABLED) && PY_VERSION_HEX >= 0x030e0000
    PyUnstable_Object_EnableDeferredRefcount(object);
#endif
}

// Null on a thread that has released the interpreter's lock.
inline PyThreadState* attached_state() {
#if PY_VERSION_HEX >= 0x030d0000
    return PyThreadState_GetUnchecked();
#else
    return _PyThreadState_UncheckedGet();
#endif
}

// Lets C API calls run in the middle of anything: no finaliser runs, no error of ours comes out,
// and a pending one of the program's stays.
class QuietSection {
  public:
#if PY_VERSION_HEX >= 0x030c0000
    QuietSection() : error_(PyErr_GetRaisedException()) {}
    ~QuietSection() { PyErr_SetRaisedException(error_); }
#else
    // Until 3.12 any allocation may start a collection.
    QuietSection() : collecting_(PyGC_Disable()) { PyErr_Fetch(&type_, &error_, &traceback_); }
    ~QuietSection() {
        PyErr_Restore(type_, error_, traceback_);
        if (collecting_) PyGC_Enable();
    }
#endif
    QuietSection(const QuietSection&) = delete;
    QuietSection& operator=(const QuietSection&) = delete;

  private:
#if PY_VERSION_HEX < 0x030c0000
    int collecting_;
    PyObject *type_, *traceback_;
#endif
    PyObject* error_;
};

// Calls `cleanup` when the calling thread's state is cleared, which another thread may do.
template <class T, void (*cleanup)(T*)>
bool at_thread_state_end(const char* key, T* value) {
    PyObject* dict = PyThreadState_GetDict();
    PyObject* capsule = PyCapsule_New(value, nullptr, nullptr);
    const bool stored = dict && capsule && PyDict_SetItemString(dict, key, capsule) == 0;
    if (stored)
        PyCapsule_SetDestructor(capsule, [](PyObject* ending) {
            cleanup(static_cast<T*>(PyCapsule_GetPointer(ending, nullptr)));
        });
    Py_XDECREF(capsule);
    return stored;
}

}  // namespace scopeline::detail
