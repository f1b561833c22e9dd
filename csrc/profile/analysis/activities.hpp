// Tells by their names the scopes in which one rank waits for the others.
#pragma once

#include "profile/paths.hpp"

namespace scopeline::detail {

enum class Activity : uint8_t { work, backward, collective };

// By path. A scope inherits that of the scopes around it.
std::vector<Activity> activities_of(const Paths& paths);

}  // namespace scopeline::detail
