#include "profile/analysis/fold.hpp"

#include <algorithm>
#include <numeric>

namespace scopeline::detail {
namespace {

// For each row, the position of the nearest row above it. The list's end stands for the root.
std::vector<size_t> parents_of(const Paths& paths, const std::vector<Row>& rows, bool tree) {
    std::vector<size_t> parents(rows.size(), rows.size());
    for (size_t at = 1; tree && at < rows.size(); ++at) {
        size_t above = at - 1;
        while (above < rows.size() && (rows[at].on_gpu != rows[above].on_gpu ||
                                       !paths.is_under(rows[at].path, rows[above].path)))
            above = parents[above];
        parents[at] = above;
    }
    return parents;
}

std::vector<bool> chosen(const std::vector<Row>& rows, const std::vector<size_t>& parents,
                         const Query& query, size_t top) {
    std::vector<size_t> ranked(rows.size());
    std::iota(ranked.begin(), ranked.end(), 0);
    std::stable_sort(ranked.begin(), ranked.end(), [&](size_t left, size_t right) {
        return rank_of(rows[left].measure, query) > rank_of(rows[right].measure, query);
    });
    std::vector<bool> shown(rows.size() + 1);
    shown.back() = true;
    size_t count = 0;
    for (size_t next = 0; next < ranked.size() && count < top; ++next)
        for (size_t at = ranked[next]; !shown[at]; at = parents[at], ++count) shown[at] = true;
    // A fold of one row would take as much room, and hide its name.
    std::vector<size_t> hidden(shown.size());
    for (size_t at = rows.size(); at-- > 0;)
        if (!shown[at]) hidden[parents[at]] += 1 + hidden[at];
    for (size_t at = 0; at < rows.size(); ++at)
        if (shown[parents[at]] && hidden[parents[at]] == 1) shown[at] = true;
    return shown;
}

}  // namespace

std::vector<Folded> fold_tail(const Paths& paths, std::vector<Row> rows, const Query& query,
                              size_t top) {
    const size_t root = rows.size();
    const std::vector<size_t> parents = parents_of(paths, rows, query.grouping == Grouping::path);
    const std::vector<bool> shown = chosen(rows, parents, query, top);

    struct Level {
        size_t position;
        Folded fold;
    };
    std::vector<Level> levels{{root, {{none, none, {}}}}};
    Folded gpu_roots{{none, none, {}}};  // kernels' time is never added to the host's
    gpu_roots.row.on_gpu = true;
    std::vector<Folded> result;
    const auto close_level = [&] {
        if (levels.back().fold.hidden > 0) result.push_back(std::move(levels.back().fold));
        levels.pop_back();
    };
    for (size_t at = 0; at < rows.size(); ++at) {
        const bool parent_shown = shown[parents[at]];
        while (parent_shown && levels.back().position != parents[at]) close_level();
        if (shown[at]) {
            levels.push_back({at, {{rows[at].path, none, {}}}});
            levels.back().fold.row.on_gpu = rows[at].on_gpu;
            result.push_back({std::move(rows[at])});
            continue;
        }
        Measure& measure = rows[at].measure;
        if (query.grouping == Grouping::name) {
            // Names nest in each other, so only their self times add up.
            measure.total = measure.self;
            measure.gpu.total = measure.gpu.self;
        }
        Folded& fold = levels.size() == 1 && rows[at].on_gpu ? gpu_roots : levels.back().fold;
        ++fold.hidden;
        fold.row.measure.merge(measure, !parent_shown);
    }
    while (!levels.empty()) close_level();
    if (gpu_roots.hidden > 0) result.push_back(std::move(gpu_roots));
    return result;
}

}  // namespace scopeline::detail
