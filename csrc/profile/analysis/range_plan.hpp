// Chooses the part of a time range, and the threads, for which events give true figures.
#pragma once

#include "profile/analysis/event_audit.hpp"

namespace scopeline::detail {

struct RangePlan {
    Stretch range;
    std::vector<bool> keeps;  // by source
    std::vector<std::string> warnings;
};

// Throws std::invalid_argument if no thread has all its events in any part of the range.
RangePlan plan_range(const Profile& profile, const std::vector<SourceAudit>& sources,
                     Stretch asked);

// "a, b, c and 2 more"
std::string first_few(const std::vector<std::string>& names);

}  // namespace scopeline::detail
