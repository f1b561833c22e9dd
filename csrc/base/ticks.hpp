// The processor's cycle counter.
#pragma once

#include <cstdint>

namespace scopeline::detail {

// Unsigned, so that sums of readings may wrap. Cast a difference to int64_t.
using Ticks = uint64_t;

inline Ticks read_counter() {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    Ticks ticks;
    asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
    return 0;  // never chosen here
#endif
}

inline bool is_before(Ticks first, Ticks second) { return int64_t(first - second) < 0; }

// Zero if the clock ran backwards, or jumped by decades.
inline Ticks ticks_between(Ticks start, Ticks end) {
    return end - start < Ticks{1} << 61 ? end - start : 0;
}

}  // namespace scopeline::detail
