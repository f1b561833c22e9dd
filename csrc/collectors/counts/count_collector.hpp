// count(): named quantities, such as tokens or bytes, by the scope that was innermost.
#pragma once

#include "recorder/node.hpp"

namespace scopeline::detail {

constexpr const char* counts_group = "counts";

// So that no total can overflow.
inline bool is_countable(double amount) { return amount >= 0 && amount <= 1e30; }

// `id` is a hash of the name.
void add_count(uint64_t id, std::string_view name, double amount) noexcept;

}  // namespace scopeline::detail
