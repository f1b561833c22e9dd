// Algorithms over whole lists, and lists in a sentence.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "base/text.hpp"

namespace scopeline::detail {

template <class Items, class Test>
bool any_in(const Items& items, Test test) {
    return std::any_of(items.begin(), items.end(), test);
}

// Returns how many went.
template <class Item, class Test>
size_t erase_where(std::vector<Item>& items, Test test) {
    const size_t before = items.size();
    items.erase(std::remove_if(items.begin(), items.end(), test), items.end());
    return before - items.size();
}

// Needs at least one value.
inline double median_of(std::vector<double> values) {
    const auto middle = values.begin() + ptrdiff_t(values.size() / 2);
    std::nth_element(values.begin(), middle, values.end());
    return values.size() % 2 ? *middle : (*middle + *std::max_element(values.begin(), middle)) / 2;
}

// "a, b, c and 2 more"
inline std::string first_few(const std::vector<std::string>& names) {
    constexpr size_t few = 3;
    std::string text;
    for (size_t at = 0; at < std::min(names.size(), few); ++at)
        text += (at ? ", " : "") + names[at];
    return names.size() > few ? text + " and " + format_count(names.size() - few) + " more" : text;
}

}  // namespace scopeline::detail
