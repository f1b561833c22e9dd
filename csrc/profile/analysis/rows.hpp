// Groups, filters and orders the entries of a profile.
#pragma once

#include <string>
#include <vector>

#include "profile/analysis/flops.hpp"

namespace scopeline::detail {

enum class Grouping {
    path,
    joined_path,  // paths that read the same once joined, such as ("a/b") and ("a", "b")
    name,
};

enum class SortKey { total, self, calls, min, max, ave, first_end };

// Where a slice itself ran.
enum class Devices { both, cpu, gpu, merged };

struct Query {
    Grouping grouping = Grouping::path;
    SortKey sort = SortKey::total;
    bool tree_order = true;  // by path only: sort siblings, and follow each with its children
    bool threads_apart = false;
    bool by_gpu = false;  // rows with GPU time come first, in order of that time
    std::string match;    // text that the label must contain
    std::string category{};
    Devices devices = Devices::both;
    bool whole_names = false;  // by name only: see RowNames
    bool in_steps = false;     // a total is sorted by its part in the steps

    bool filters() const {
        return !match.empty() || !category.empty() || devices == Devices::cpu ||
               devices == Devices::gpu;
    }
};

struct Row {
    uint32_t path;    // one of the paths in the row
    uint32_t thread;  // `none` where threads are merged
    Measure measure;
    bool on_gpu = false;
    uint32_t rank = none;       // also where ranks are merged
    uint32_t category = none;   // also where several are merged
    std::string module_name{};  // by name only, and empty if it is no module's
    Flops flops{};
};

// Threads come one after another, each in the order asked for.
std::vector<Row> select_rows(const Profile& profile, const Query& query);

// Larger comes first; what was not measured comes last.
std::pair<bool, long double> rank_of(const Measure& measure, const Query& query);

std::string label_of(const Profile& profile, const Row& row, Grouping grouping);
std::string title_of(const Thread& thread);
// How many wall times were added up. A launcher has none.
size_t recording_count(const Profile& profile);
double percent_of_wall(const Profile& profile, int64_t time);

// Wall time outside every scope of a thread or, given `none`, of each run's busiest one.
std::optional<int64_t> untracked_time(const Profile& profile, uint32_t thread);

}  // namespace scopeline::detail
