// Chooses the clock, and converts its ticks to nanoseconds.
#pragma once

#include <string_view>

#include <optional>
#include "base/ticks.hpp"

namespace scopeline::detail {

enum class ClockKind { counter, monotonic, manual };

// The counter is used only if it ticks at a constant rate and the kernel itself relies on it.
ClockKind choose_clock(bool constant_rate, std::string_view kernel_source);

ClockKind clock_kind();
const char* clock_name();
Ticks now();

// The host's own clocks, in nanoseconds. The last includes the time that it was asleep.
int64_t monotonic_time();
int64_t unix_time();
int64_t boot_time();
// The bound that NTP or PTP gave the kernel.
std::optional<int64_t> unix_time_error();

// One moment on our clock and on CLOCK_MONOTONIC. The rate between two of them is off by tens of
// nanoseconds over their distance, and so is any duration that lies between them.
struct ClockAnchor {
    Ticks ticks = 0;
    uint64_t nanoseconds = 0;

    static ClockAnchor take();
    double nanoseconds_per_tick() const;
};

// For tests, while nothing records. The manual clock counts nanoseconds, and each reading adds
// `step` of them.
void set_clock(ClockKind kind, int64_t step);
Ticks advance_manual_clock(int64_t nanoseconds);

}  // namespace scopeline::detail
