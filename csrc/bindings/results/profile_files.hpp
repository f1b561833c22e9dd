// Files: the reader and the writer, which Python drives a chunk at a time, and the atomic save.
#pragma once

#include "bindings/python/objects.hpp"
#include "profile/profile.hpp"

namespace scopeline::detail {

// A pickle holds the profile's file.
nb::bytes file_bytes(const Profile& profile);
Profile profile_in(const nb::bytes& file);

void bind_profile_files(nb::module_& module);

}  // namespace scopeline::detail
