// Takes out of a fresh profile what its recording was not asked to keep.
#pragma once

#include "profile/profile.hpp"

namespace scopeline::detail {

struct EventBudget {
    size_t for_each_thread;
    size_t for_each_slow_step = SIZE_MAX;  // beside those, its longest
    size_t in_all = SIZE_MAX;              // not counting the slow steps'
};

// Each thread's events must be in order of their ends. Those that go are counted.
void keep_latest_events(Profile& profile, const std::vector<SlowStep>& slow_steps,
                        const EventBudget& budget);

// Removes the entries marked `predates`, and moves what was under them up.
void drop_earlier_scopes(Profile& profile);

}  // namespace scopeline::detail
