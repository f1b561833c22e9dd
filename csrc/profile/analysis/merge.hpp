// Joins the profiles of several ranks or runs.
#pragma once

#include <vector>

#include "profile/profile.hpp"

namespace scopeline::detail {

// Wall times add, and threads stay apart. The events of one job's processes are placed by their
// own clocks; any others all start at 0.
Profile merge_profiles(std::vector<Profile> profiles);

// Throws std::invalid_argument if adding up the entries could overflow.
void check_sums(const Profile& profile);

}  // namespace scopeline::detail
