// The profiler never harms its host.
#pragma once

#include <pthread.h>

#include <atomic>
#include <cerrno>
#include <exception>
#include <new>

namespace scopeline::detail {

// How often memory has run out. A session that sees it change warns of it.
inline std::atomic<uint64_t> shortages{0};

// Leaves errno as it was. If memory runs out, calls `on_failure` and returns a zero value.
template <class Action, class OnFailure = void (*)()>
auto error_boundary(Action action, OnFailure on_failure = [] {}) noexcept -> decltype(action()) {
    struct KeptErrno {
        const int value = errno;
        ~KeptErrno() { errno = value; }
    } kept;
    try {
        return action();
    } catch (const std::exception& error) {
        if (dynamic_cast<const std::bad_alloc*>(&error)) ++shortages;
        on_failure();
        return decltype(action())();
    }
}

// The same, for what may wait or touch a file. A thread that is cancelled there would unwind
// through functions that cannot throw, and end the process.
template <class Action>
auto uncancellably(Action action) noexcept {
    struct Postponed {
        int state;
        Postponed() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state); }
        ~Postponed() { pthread_setcancelstate(state, nullptr); }
    } postponed;
    return error_boundary(action);
}

}  // namespace scopeline::detail
