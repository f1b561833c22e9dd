// CUPTI's callback, which runs inside the program's calls of the driver and notes the open scope.
// Entering and leaving a scope therefore cost nothing more.
#pragma once

#include <optional>
#include <vector>

#include "base/ticks.hpp"

namespace scopeline::detail {

struct NotedLaunch {
    uint32_t place;  // the catalogue's, or `none`
    Ticks time;
};

// A synchronisation or a copy that kept its thread for a while.
struct BlockingCall {
    const char* function;
    uint64_t thread;
    Ticks start, end;
};

void on_cupti_call(void*, int domain, uint32_t id, const void* data) noexcept;
// Until then, and in a forked child, the callback returns at once.
void listen_to_launches(double nanoseconds_per_tick);
void ignore_launches();

// For the one thread that reads the records. The launch is then no longer awaited.
std::optional<NotedLaunch> launch_with(uint32_t correlation);
std::vector<BlockingCall> take_blocking_calls();

// Launches of kernels and graphs in that time, of which no record has come.
uint64_t awaited_launches(Ticks from, Ticks to);

}  // namespace scopeline::detail
