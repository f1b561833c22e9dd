// Folds the long tail of a list of rows.
#pragma once

#include <vector>

#include "profile/analysis/rows.hpp"

namespace scopeline::detail {

struct Folded {
    Row row;  // for a fold: the sum of what it hides, with the path that they hang from, or `none`
    size_t hidden = 0;  // 0 for a row that is shown as it is
};

// Keeps the `top` rows that rank highest and, in a tree, the rows above them. What is hidden under
// one row becomes one fold, after that row's other children, unless it is a single row.
std::vector<Folded> fold_tail(const Paths& paths, std::vector<Row> rows, const Query& query,
                              size_t top);

}  // namespace scopeline::detail
