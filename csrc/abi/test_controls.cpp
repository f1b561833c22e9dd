// What the tests change in a running library. They call these through ctypes.
#include "cuda/poller.hpp"
#include "os/clock.hpp"
#include "session/scope_cost.hpp"

using namespace scopeline::detail;

#pragma GCC visibility push(default)
extern "C" {

void scopeline_test_set_clock(ClockKind kind, int64_t step) {
    set_clock(kind, step), forget_native_costs();
}

Ticks scopeline_test_advance_clock(int64_t nanoseconds) {
    return advance_manual_clock(nanoseconds);
}

bool scopeline_test_trusts_counter(bool constant_rate, const char* kernel_source) {
    return choose_clock(constant_rate, kernel_source) == ClockKind::counter;
}

void scopeline_test_set_gpu_wait(int milliseconds) {
    cuda::set_time_limit(std::chrono::milliseconds(milliseconds));
}
}
#pragma GCC visibility pop
