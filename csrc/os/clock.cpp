#include "os/clock.hpp"

#include <sys/timex.h>
#include <time.h>

#include <atomic>
#include <cstdio>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace scopeline::detail {
namespace {

#if defined(__x86_64__)
constexpr const char* counter_name = "tsc";
constexpr std::string_view counter_source = "tsc";

bool counter_has_constant_rate() {
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid(0x80000007, &eax, &ebx, &ecx, &edx) && (edx & 1u << 8);
}
#elif defined(__aarch64__)
constexpr const char* counter_name = "cntvct";
constexpr std::string_view counter_source = "arch_sys_counter";

bool counter_has_constant_rate() { return true; }
#else
constexpr const char* counter_name = "";
constexpr std::string_view counter_source = "";

bool counter_has_constant_rate() { return false; }
#endif

ClockKind detect_clock() {
    char source[64] = "";
    const char* path = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
    if (std::FILE* file = std::fopen(path, "rce")) {  // "c": no cancellation point
        if (std::fscanf(file, "%63s", source) != 1) source[0] = '\0';
        std::fclose(file);
    }
    return choose_clock(counter_has_constant_rate(), source);
}

std::atomic<ClockKind>& chosen_clock() {
    static std::atomic<ClockKind> kind{detect_clock()};
    return kind;
}

std::atomic<Ticks> manual_time{Ticks{1} << 40};
std::atomic<Ticks> manual_step{0};
std::atomic<double> last_rate{1};

int64_t nanoseconds_on(clockid_t clock) {
    timespec time;
    clock_gettime(clock, &time);
    return int64_t(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
}

}  // namespace

ClockKind choose_clock(bool constant_rate, std::string_view kernel_source) {
    return constant_rate && kernel_source == counter_source ? ClockKind::counter
                                                            : ClockKind::monotonic;
}

ClockKind clock_kind() { return chosen_clock().load(std::memory_order_relaxed); }

const char* clock_name() {
    const ClockKind kind = clock_kind();
    if (kind == ClockKind::counter) return counter_name;
    return kind == ClockKind::monotonic ? "monotonic" : "manual";
}

Ticks now() {
    const ClockKind kind = clock_kind();
    if (kind == ClockKind::counter) return read_counter();
    return kind == ClockKind::monotonic ? Ticks(monotonic_time()) : manual_time += manual_step;
}

int64_t monotonic_time() { return nanoseconds_on(CLOCK_MONOTONIC); }
int64_t unix_time() { return nanoseconds_on(CLOCK_REALTIME); }
int64_t boot_time() { return nanoseconds_on(CLOCK_BOOTTIME); }

std::optional<int64_t> unix_time_error() {
    timex state{};
    const int status = ntp_adjtime(&state);
    if (status < 0 || status == TIME_ERROR) return std::nullopt;
    return int64_t(state.maxerror) * 1000;
}

ClockAnchor ClockAnchor::take() {
    ClockAnchor best;
    if (clock_kind() != ClockKind::counter) return best;
    Ticks narrowest = UINT64_MAX;  // an interrupt widens a try
    for (int attempt = 0; attempt < 4; ++attempt) {
        const Ticks before = read_counter();
        const uint64_t nanoseconds = Ticks(monotonic_time());
        const Ticks width = read_counter() - before;
        if (width >= narrowest) continue;
        narrowest = width;
        best = {before + width / 2, nanoseconds};
    }
    return best;
}

double ClockAnchor::nanoseconds_per_tick() const {
    if (clock_kind() != ClockKind::counter) return 1;
    const ClockAnchor later = take();
    const Ticks elapsed = ticks_between(ticks, later.ticks);
    if (elapsed == 0) return last_rate;
    return last_rate = double(later.nanoseconds - nanoseconds) / double(elapsed);
}

void set_clock(ClockKind kind, int64_t step) {
    chosen_clock() = kind == ClockKind::counter ? detect_clock() : kind;
    manual_step = Ticks(step);
}

Ticks advance_manual_clock(int64_t nanoseconds) { return manual_time += Ticks(nanoseconds); }

}  // namespace scopeline::detail
