// The slowest calls of a scope, each with its own tree.
#pragma once

#include "profile/profile.hpp"

namespace scopeline::detail {

// What a call's events or entries refer to.
struct CallSource {
    const Paths& paths;
    const std::vector<Thread>& threads;
    uint32_t root;
    const std::vector<bool>* is_automatic = nullptr;  // by path
};

// Gives `call` the tree of the events at the root and below, in which totals count from the time
// `from`. An event that is `open` is a piece of a call that a later one ends.
void tally_events(SlowCall& call, const CallSource& source, std::vector<Event> events,
                  int64_t from);

// Leaves it one row, with its duration and none of its time.
void forget_tree(SlowCall& call);

Profile profile_of(const SlowCall& call);

// For a profile that is about to lose its own identity in a merge.
void give_guards_their_trees(Profile& profile);
// Leaves each scope's few, slowest first.
void keep_slowest(std::vector<SlowCall>& calls);

// `none` if there is no such path.
uint32_t find_path(const Paths& paths, const std::vector<std::string>& names);
std::vector<std::string> names_along(const Paths& paths, uint32_t path);
// The number in `own`, whose root is `root`, of a path at that root or below.
uint32_t intern_under(Paths& own, const Paths& paths, uint32_t path, uint32_t root);

constexpr int64_t unknown_start = INT64_MIN;

// Slowest first: those that were kept, or else what the profile's rows or events prove. Nothing
// where they prove none.
std::optional<std::vector<SlowCall>> slowest_calls(const Profile& profile, uint32_t path);

}  // namespace scopeline::detail
