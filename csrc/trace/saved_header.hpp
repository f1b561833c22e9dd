// Reads the value of a file's "scopeline" key.
#pragma once

#include <string_view>

#include "profile/file_fields.hpp"

namespace scopeline::detail {

// Throws Unreadable unless every index and time in it is safe to use.
void read_header(std::string_view header, Profile& profile, FileLayout& layout);

}  // namespace scopeline::detail
