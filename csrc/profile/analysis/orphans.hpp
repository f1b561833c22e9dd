// Finds the workers whose main process is not in a merged profile.
#pragma once

#include <set>

#include "profile/profile.hpp"

namespace scopeline::detail {

// The ranks that have nothing but workers. `none` stands for the processes that have no rank.
std::set<uint32_t> orphaned_ranks(const Profile& profile);

void warn_of_orphans(Profile& profile);

}  // namespace scopeline::detail
