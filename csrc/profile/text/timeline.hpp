// The time line, by path or by name, for C++ and Python alike.
#pragma once

#include <string>

#include "profile/analysis/rows.hpp"
#include "profile/text/table.hpp"

namespace scopeline::detail {

constexpr size_t default_top = 50;

// Shows the `top` largest rows of each thread, and folds the others.
std::string format_timeline(const Profile& profile, const Query& query, size_t top,
                            const Style& style);

}  // namespace scopeline::detail
