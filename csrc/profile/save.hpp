// Saves a profile for C and C++ programs. Python has its own file handling, for gzip.
#pragma once

#include "profile/profile.hpp"

namespace scopeline::detail {

// Replaces the file once the new one is whole. Returns 0 or an errno value.
int save_profile(const Profile& profile, const char* path);

}  // namespace scopeline::detail
