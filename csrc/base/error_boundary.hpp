// The profiler never harms its host.
#pragma once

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

}  // namespace scopeline::detail
