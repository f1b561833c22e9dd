// Recordings as Python sees them: a Profiler's session, and the handle that perf_guard yields.
#pragma once

#include "bindings/python/objects.hpp"
#include "bindings/python/runtime_link.hpp"

namespace scopeline::detail {

void bind_sessions(nb::module_& module);

// Made once for a session, so that an inner perf_guard costs no more than a scope.
struct alignas(64) CachedHandle {
    uint64_t number = UINT64_MAX;
    PyObject* handle = nullptr;
    nb::ft_mutex mutex;
};

#ifdef Py_GIL_DISABLED
// Threads that shared one would fight over its lock, and over the handle's reference count.
inline CachedHandle cached_handles[256];
#else
inline CachedHandle cached_handles[1];
#endif

// That of the guard that the thread has just entered.
inline uint64_t covering_session() { return runtime ? scopeline_private_thread->cover : 0; }

PyObject* renew_handle();

// A new reference. It never fails: without memory it is None.
inline PyObject* current_handle() {
#ifndef Py_GIL_DISABLED
    const CachedHandle& cached = cached_handles[0];
    if (SCOPELINE_LIKELY(cached.number == covering_session())) return Py_NewRef(cached.handle);
#endif
    return renew_handle();
}

// Prints the time line of the guard that has just ended its session. Returns as __exit__ does.
PyObject* finish_guard(SessionRef session);

}  // namespace scopeline::detail
