#pragma once

#include <algorithm>
#include <vector>

namespace scopeline::detail {

// Needs at least one value.
inline double median_of(std::vector<double> values) {
    const auto middle = values.begin() + ptrdiff_t(values.size() / 2);
    std::nth_element(values.begin(), middle, values.end());
    return values.size() % 2 ? *middle : (*middle + *std::max_element(values.begin(), middle)) / 2;
}

}  // namespace scopeline::detail
