// Compares the ranks of a job, after the fact.
#pragma once

#include "profile/profile.hpp"

namespace scopeline::detail {

// Of one scope's total, over the ranks that have it.
struct RankSpread {
    uint32_t ranks = 0;
    int64_t min = 0;
    double median = 0;
    int64_t max = 0;
    uint32_t min_rank = none;
    uint32_t max_rank = none;
    std::vector<std::pair<int64_t, int64_t>> totals;  // each rank, and its own
};

struct RankSummary {
    uint32_t rank;
    std::string host{};
    int64_t wall = 0;
    int64_t tracked = 0;  // by its busiest thread
    uint64_t steps = 0;
    std::optional<int64_t> waiting{};  // in the scopes that the straggler is judged by
};

struct Straggler {
    enum class Evidence {
        collectives,  // it spends the least time in them
        backward,     // the same, in backward passes, which hide DDP's collectives
        slowest,      // no wait is in sight, but its scopes take longest
    };

    uint32_t rank;
    Evidence evidence;
    double lead;           // over the median of the others
    uint32_t path = none;  // where it loses the most time, if that is in a scope
    double excess = 0;     // there
};

struct RankComparison {
    std::vector<RankSummary> ranks;                   // in order
    std::unordered_map<uint64_t, RankSpread> scopes;  // by pair_key(path, on a GPU's stream)
    std::optional<Straggler> straggler;
};

RankComparison compare_ranks(const Profile& profile);
std::string verdict_of(const Profile& profile, const RankComparison& comparison);

// Of workers whose main process is not in a merged profile.
void warn_of_orphans(Profile& profile);

}  // namespace scopeline::detail
