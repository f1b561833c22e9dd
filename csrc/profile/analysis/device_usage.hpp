// How busy each GPU was.
#pragma once

#include <string_view>
#include <vector>

#include "profile/profile.hpp"

namespace scopeline::detail {

struct DeviceSpan {
    int64_t start;
    int64_t end;
    uint32_t stream;
    bool communicates;
};

// Whether a kernel or scope of that name is a collective.
bool is_communication(std::string_view name);

// The spans are those of one device.
DeviceUsage usage_of(uint32_t rank, int32_t device, std::vector<DeviceSpan> spans);

// Both give one figure for each rank and device, in that order.
std::vector<DeviceUsage> added_up(const std::vector<DeviceUsage>& usages);
std::vector<DeviceUsage> device_usage(const Profile& profile);

}  // namespace scopeline::detail
