// The part of a profile between two times.
#pragma once

#include "profile/profile.hpp"

namespace scopeline::detail {

// Every statistic is computed from the events. As in a recording of that range, times count from
// its start, a call counts whole where it ends, and one that runs past the end is open.
// What the events cannot tell is left out with a warning; if that is everything, this throws
// std::invalid_argument.
Profile cut_to_range(const Profile& profile, int64_t start, int64_t end);

}  // namespace scopeline::detail
