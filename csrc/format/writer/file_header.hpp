// Writes the value of a file's "scopeline" key.
#pragma once

#include <string>

#include "format/file_fields.hpp"

namespace scopeline::detail {

void append_header(std::string& out, const Profile& profile, const FileLayout& layout);

}  // namespace scopeline::detail
