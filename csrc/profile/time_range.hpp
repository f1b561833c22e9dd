// The part of a profile between two times.
#pragma once

#include "profile/profile.hpp"

namespace scopeline::detail {

// Events are clipped to the range, and every statistic is computed from them. As in a recording of
// that range, times count from its start and a call that runs past its end is open.
Profile cut_to_range(const Profile& profile, int64_t start, int64_t end);

}  // namespace scopeline::detail
