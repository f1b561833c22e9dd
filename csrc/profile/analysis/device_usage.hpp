// How busy each GPU was.
#pragma once

#include <vector>

#include "profile/profile.hpp"

namespace scopeline::detail {

struct HostActivity;

struct DeviceSpan {
    int64_t start;
    int64_t end;
    uint32_t stream;
    bool communicates;
    uint32_t lane = none;  // of the HostActivity, if the launch is known
    int64_t launched = 0;
};

// The spans are those of one device. If they are single kernels, `host` explains the gaps.
DeviceUsage usage_of(uint32_t rank, int32_t device, std::vector<DeviceSpan> spans,
                     const HostActivity* host = nullptr);

// Both give one figure for each rank and device, in that order.
std::vector<DeviceUsage> added_up(const std::vector<DeviceUsage>& usages);
std::vector<DeviceUsage> device_usage(const Profile& profile);

}  // namespace scopeline::detail
