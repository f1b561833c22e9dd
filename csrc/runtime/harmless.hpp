// The profiler never harms its host.
#pragma once

#include <cerrno>
#include <exception>
#include <string>

namespace scopeline::detail {

// Leaves errno as it was. If memory runs out, calls `on_failure` and returns a zero value.
template <class Action, class OnFailure = void (*)()>
auto harmlessly(Action action, OnFailure on_failure = [] {}) noexcept -> decltype(action()) {
    struct KeptErrno {
        const int value = errno;
        ~KeptErrno() { errno = value; }
    } kept;
    try {
        return action();
    } catch (const std::exception&) {
        on_failure();
        return decltype(action())();
    }
}

// A closed pipe does not raise SIGPIPE.
void write_to_stderr(const std::string& text);

}  // namespace scopeline::detail
