// What each rank of a job spent, side by side. python/scopeline/_findings says what that means.
#pragma once

#include "profile/profile.hpp"

namespace scopeline::detail {

// The finished calls of one scope that waits for other ranks.
struct WaitingScope {
    uint32_t path;
    bool is_automatic;
    Distribution calls{};  // on the GPU, if they were timed there
    int64_t in_steps = 0;
    int64_t first_end = INT64_MAX;
};

struct RankSummary {
    uint32_t rank;
    std::string host{};
    int64_t wall = 0;
    int64_t tracked = 0;  // by its busiest thread
    uint64_t steps = 0;
    bool incomplete = false;
    std::vector<WaitingScope> waits{};
};

// In order, and without those that have nothing but workers.
std::vector<RankSummary> summarise_ranks(const Profile& profile);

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

// By pair_key(path, on a GPU's stream).
std::unordered_map<uint64_t, RankSpread> spreads_over(const std::vector<RankSummary>& ranks,
                                                      const Profile& profile);

// Of workers whose main process is not in a merged profile.
void warn_of_orphans(Profile& profile);

}  // namespace scopeline::detail
