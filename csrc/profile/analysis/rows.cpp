#include "profile/analysis/rows.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "profile/analysis/row_names.hpp"

namespace scopeline::detail {
namespace {

// For each path, a number that the paths of one row share. Not for rows by name.
std::vector<uint32_t> group_ids(const Paths& paths, Grouping grouping) {
    std::vector<uint32_t> ids(paths.size());
    Paths split;  // the same paths with their names split at slashes
    for (uint32_t path = 0; path < paths.size(); ++path) {
        if (grouping != Grouping::joined_path) {
            ids[path] = path;
            continue;
        }
        const std::string& name = paths.name(path);
        ids[path] = paths.parent(path) == none ? none : ids[paths.parent(path)];
        for (size_t from = 0, to; from <= name.size(); from = to + 1) {
            to = std::min(name.find('/', from), name.size());
            ids[path] = split.intern(ids[path], name.substr(from, to - from));
        }
    }
    return ids;
}

uint64_t row_key(uint32_t thread, bool on_gpu, uint32_t id) {
    return pair_key(thread << 1 | uint32_t{on_gpu}, id);
}

class CategoryFilter {
  public:
    CategoryFilter(const Profile& profile, const std::string& wanted)
        : paths_(profile.paths), keeps_all_(wanted.empty()) {
        if (keeps_all_) return;
        for (const std::string& list : profile.categories)
            listed_.push_back((',' + list + ',').find(',' + wanted + ',') != std::string::npos);
        for (const Entry& entry : profile.entries)
            if (keeps(entry)) kept_.insert(pair_key(entry.thread, entry.path));
    }

    bool keeps(const Entry& entry) const {
        return keeps_all_ || (entry.category != none && listed_[entry.category]);
    }

    // An outer call of the same name holds this one's time only if the filter keeps it.
    bool is_recursive(const Entry& entry, uint32_t name, const RowNames& names) const {
        for (uint32_t above = paths_.parent(entry.path); above != none;
             above = paths_.parent(above))
            if (names.of_path(above) == name &&
                (keeps_all_ || kept_.count(pair_key(entry.thread, above))))
                return true;
        return false;
    }

  private:
    const Paths& paths_;
    const bool keeps_all_;
    std::vector<bool> listed_;
    std::unordered_set<uint64_t> kept_;
};

std::vector<Row> grouped(const Profile& profile, const Query& query) {
    const std::vector<uint32_t> ids = group_ids(profile.paths, query.grouping);
    std::optional<RowNames> names;
    if (query.grouping == Grouping::name) names.emplace(profile, query.whole_names);
    const CategoryFilter category(profile, query.category);
    const std::vector<Flops> flops = flops_by_entry(profile);
    std::unordered_map<uint64_t, size_t> positions;
    std::vector<Row> rows;
    for (size_t number = 0; number < profile.entries.size(); ++number) {
        const Entry& entry = profile.entries[number];
        const Thread& source = profile.threads[entry.thread];
        const bool on_gpu = source.stream != none;
        if (query.devices == (on_gpu ? Devices::cpu : Devices::gpu)) continue;
        if (!category.keeps(entry)) continue;

        const uint32_t thread = query.threads_apart ? entry.thread : none;
        const bool apart = on_gpu && query.devices != Devices::merged;
        const uint32_t id = names ? names->of_entry(number) : ids[entry.path];
        const auto [at, added] = positions.try_emplace(row_key(thread, apart, id), rows.size());
        if (added)
            rows.push_back({entry.path,
                            thread,
                            {},
                            on_gpu,
                            source.rank,
                            entry.category,
                            std::string(names ? names->module_name(id) : "")});
        Row& row = rows[at->second];
        row.on_gpu = row.on_gpu && on_gpu;
        if (row.rank != source.rank) row.rank = none;
        if (row.category != entry.category) row.category = none;
        const bool is_nested = names && category.is_recursive(entry, id, *names);
        row.measure.merge(entry.measure, is_nested);
        if (!flops.empty() && !is_nested) row.flops.add(flops[number]);
    }
    return rows;
}

template <class AnyMeasure>
long double value_of(const AnyMeasure& measure, SortKey key) {
    const Distribution& finished = measure.finished;
    if (key == SortKey::total) return measure.total;
    if (key == SortKey::self) return measure.self;
    if (key == SortKey::calls) return finished.calls;
    if (finished.calls == 0) return -1;
    if (key == SortKey::ave) return finished.mean();
    return key == SortKey::min ? finished.min : finished.max;
}

// Keeps the order among siblings.
std::vector<uint32_t> in_tree_order(const Paths& paths, const std::vector<Row>& rows,
                                    const std::vector<uint32_t>& sorted) {
    std::unordered_map<uint64_t, uint32_t> positions;
    for (uint32_t at : sorted)
        positions.emplace(row_key(rows[at].thread, rows[at].on_gpu, rows[at].path), at);

    // A task can outlive the scope that created it, so in a window a row's parent may be missing.
    const auto row_above = [&](const Row& row) {
        for (uint32_t path = paths.parent(row.path); path != none; path = paths.parent(path))
            if (auto at = positions.find(row_key(row.thread, row.on_gpu, path));
                at != positions.end())
                return at->second;
        return none;
    };
    std::vector<uint32_t> first_child(rows.size(), none), next_sibling(rows.size(), none);
    uint32_t first_root = none;
    for (auto at = sorted.rbegin(); at != sorted.rend(); ++at) {
        const uint32_t above = row_above(rows[*at]);
        next_sibling[*at] = std::exchange(above == none ? first_root : first_child[above], *at);
    }

    std::vector<uint32_t> order, pending{first_root};
    while (!pending.empty()) {
        const uint32_t at = pending.back();
        pending.pop_back();
        if (at == none) continue;
        order.push_back(at);
        pending.push_back(next_sibling[at]);
        pending.push_back(first_child[at]);
    }
    return order;
}

}  // namespace

std::vector<Row> select_rows(const Profile& profile, const Query& query) {
    std::vector<Row> rows = grouped(profile, query);
    std::vector<uint32_t> order(rows.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](uint32_t left, uint32_t right) {
        if (rows[left].thread != rows[right].thread) return rows[left].thread < rows[right].thread;
        return rank_of(rows[left].measure, query) > rank_of(rows[right].measure, query);
    });
    if (query.tree_order && query.grouping == Grouping::path)
        order = in_tree_order(profile.paths, rows, order);

    std::vector<Row> selected;
    selected.reserve(order.size());
    for (uint32_t at : order)
        if (query.match.empty() ||
            label_of(profile, rows[at], query.grouping).find(query.match) != std::string::npos)
            selected.push_back(std::move(rows[at]));
    return selected;
}

std::pair<bool, long double> rank_of(const Measure& measure, const Query& query) {
    if (query.by_gpu && measure.gpu && query.sort != SortKey::first_end)
        return {true, value_of(measure.gpu, query.sort)};
    if (query.sort == SortKey::first_end)
        return {false, -static_cast<long double>(measure.first_end)};
    if (query.in_steps && query.sort == SortKey::total)
        return {false, measure.total - measure.outside_steps};
    return {false, value_of(measure, query.sort)};
}

std::string label_of(const Profile& profile, const Row& row, Grouping grouping) {
    if (!row.module_name.empty()) return row.module_name;
    return grouping == Grouping::name ? profile.paths.name(row.path)
                                      : profile.paths.joined(row.path);
}

std::string title_of(const Thread& thread) {
    return rank_prefix(thread.rank) + (thread.process.empty() ? "" : thread.process + ", ") +
           thread.name;
}

size_t recording_count(const Profile& profile) {
    const std::vector<Run> runs = runs_of(profile);
    return size_t(
        std::count_if(runs.begin(), runs.end(), [](const Run& run) { return run.wall > 0; }));
}

double percent_of_wall(const Profile& profile, int64_t time) {
    return profile.wall > 0 ? 100.0 * (double(time) / double(profile.wall)) : 0.0;
}

std::optional<int64_t> untracked_time(const Profile& profile, uint32_t thread) {
    const std::vector<Run> runs = runs_of(profile);
    std::vector<int64_t> tracked(runs.size());
    std::vector<bool> inexact(runs.size());
    for (uint32_t at = 0; at < profile.threads.size(); ++at) {
        if (thread != none && thread != at) continue;
        const Thread& one = profile.threads[at];
        if (!one.tracked_is_exact) inexact[one.run] = true;
        tracked[one.run] = std::max(tracked[one.run], one.tracked);
    }
    int64_t untracked = 0;
    for (uint32_t run = 0; run < runs.size(); ++run) {
        if (thread != none && profile.threads[thread].run != run) continue;
        if (tracked[run] >= runs[run].wall) continue;
        if (inexact[run]) return std::nullopt;
        untracked += runs[run].wall - tracked[run];
    }
    return untracked;
}

}  // namespace scopeline::detail
