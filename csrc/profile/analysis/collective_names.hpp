// Tells collectives from other kernels and scopes, by their names.
#pragma once

#include <string_view>

namespace scopeline::detail {

bool is_communication(std::string_view name);

// Takes the user's own words from SCOPELINE_COMMUNICATION. Not for a background thread, since the
// program may be changing its environment.
void read_communication_words();

}  // namespace scopeline::detail
