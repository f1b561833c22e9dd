// What an outermost guard prints.
#pragma once

#include "profile/profile.hpp"
#include "profile/table.hpp"

namespace scopeline::detail {

std::string guard_report(const Profile& profile, const Style& style);

}  // namespace scopeline::detail
