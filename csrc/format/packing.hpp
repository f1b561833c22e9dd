// A recording's profile as bytes for another process of the same build. Files are JSON instead.
#pragma once

#include "profile/profile.hpp"

namespace scopeline::detail {

std::string packed(const Profile& profile);
// Throws std::out_of_range if they are cut short.
Profile unpacked(std::string_view bytes);

}  // namespace scopeline::detail
