// Why a GPU had no work. Each gap gets one cause, from the launch that ended it and from what the
// host was doing meanwhile.
#pragma once

#include <functional>

#include "profile/analysis/device_usage.hpp"

namespace scopeline::detail {

// Saved files hold these words.
namespace idle_causes {
constexpr const char* host = "host";          // it launched the next work late
constexpr const char* sync = "sync";          // it had just waited for the GPU to drain
constexpr const char* copy = "copy";          // it was inside a call that copies
constexpr const char* launches = "launches";  // a short gap, as it kept launching
constexpr const char* queued = "queued";      // a short gap before work that was queued already
constexpr const char* waiting = "waiting";    // queued work waited, as for another device
constexpr const char* unknown = "unknown";    // no launch is known
}  // namespace idle_causes

struct HostSlice {
    int64_t start, end;
    uint32_t name;
};

// One thread's slices, in order of start and longest first.
struct HostLane {
    size_t size = 0;
    std::function<HostSlice(size_t)> at{};
    uint32_t caller = none;  // the lane that it works for
};

struct HostActivity {
    std::vector<HostLane> lanes;
    std::function<std::string(uint32_t)> name_of;
    int64_t origin = 0;                        // of the profile, on the clock of all these times
    int64_t from = INT64_MIN, to = INT64_MAX;  // the time in steps
};

// The spans are in order of start.
void explain_idle_time(DeviceUsage& usage, const std::vector<DeviceSpan>& spans,
                       const HostActivity& host);

void add_idle_times(DeviceUsage& sum, const DeviceUsage& more);

}  // namespace scopeline::detail
