// Tells the scopes in which one rank waits for others.
#pragma once

#include "profile/profile.hpp"

namespace scopeline::detail {

// For a scope of the program's own, or a slice of another tool's.
bool is_named_as_wait(std::string_view name);

// By path. Collectives that were found automatically count, and so do the outermost scopes that are
// named after one and hold none of those.
std::vector<bool> waiting_paths(const Profile& profile);

}  // namespace scopeline::detail
