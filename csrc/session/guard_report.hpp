// What an outermost guard prints.
#pragma once

#include "profile/profile.hpp"
#include "profile/text/table.hpp"

namespace scopeline::detail {

std::string guard_report(const Profile& profile, const Style& style);

// For C and C++. Python prints to its own sys.stderr.
void print_guard_report(const Profile& profile);

}  // namespace scopeline::detail
