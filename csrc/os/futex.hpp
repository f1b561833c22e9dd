// A word that threads of several processes sleep on.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <atomic>
#include <chrono>
#include <climits>

namespace scopeline::detail {

using Futex = std::atomic<uint32_t>;
using Deadline = std::chrono::steady_clock::time_point;

// Safe in a signal handler.
inline void wake_all(Futex& word) {
    ++word;
    syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

// Returns at once if it no longer holds `seen`.
inline void sleep_on(Futex& word, uint32_t seen, Deadline deadline) {
    const int64_t left = std::chrono::nanoseconds(deadline - Deadline::clock::now()).count();
    const timespec limit{left / 1'000'000'000, left % 1'000'000'000};
    if (left > 0) syscall(SYS_futex, &word, FUTEX_WAIT, seen, &limit, nullptr, 0);
}

}  // namespace scopeline::detail
