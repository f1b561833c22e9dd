// Spreads events over a viewer's rows. Viewers drop a slice that only partly overlaps its row's.
#pragma once

#include <vector>

#include "format/file_fields.hpp"

namespace scopeline::detail {

struct LanePlan {
    std::vector<Lane> lanes;
    std::vector<bool> is_extra;     // by lane: it holds tasks or overlaps, beside the thread's own
    std::vector<uint32_t> lane_of;  // by event
};

// Takes events in the order of sort_by_stack. Tasks that never overlap share a lane.
LanePlan plan_lanes(const std::vector<Event>& events);

}  // namespace scopeline::detail
