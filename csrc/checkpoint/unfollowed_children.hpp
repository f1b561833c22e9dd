// Finds the workers that a recording cannot reach.
#pragma once

#include <map>

#include "profile/profile.hpp"

namespace scopeline::detail {

// The living descendants that have loaded this library, and so may have scopes, but do not share
// that page of invitations. Their names, by pid.
std::map<int, std::string> unfollowed_children(int page);

void warn_of_unfollowed(Profile& profile, const std::map<int, std::string>& children);

}  // namespace scopeline::detail
