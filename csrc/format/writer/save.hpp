// Saves a profile to a path, for checkpoints and for C and C++ programs.
#pragma once

#include "profile/profile.hpp"

namespace scopeline::detail {

// Replaces the file once the new one is whole. Returns 0 or an errno value.
int save_profile(const Profile& profile, const char* path);

}  // namespace scopeline::detail
