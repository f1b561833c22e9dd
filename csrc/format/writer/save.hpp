// Saves a profile for C and C++ programs. Python has its own file handling, for gzip.
#pragma once

#include "profile/profile.hpp"

namespace scopeline::detail {

// Takes a new descriptor, or -1. What a program prints to a stream that it has closed must not land
// in a file of ours.
int above_standard_streams(int descriptor);

// Replaces the file once the new one is whole. Returns 0 or an errno value.
int save_profile(const Profile& profile, const char* path);

}  // namespace scopeline::detail
