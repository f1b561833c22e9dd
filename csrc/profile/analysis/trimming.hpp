// Takes out of a profile what its recording was not asked to keep, or has no room for.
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

// Removes the entries marked `predates`, and moves what was under them up. The same goes for the
// scopes along the path `around`.
void drop_earlier_scopes(Profile& profile, const std::vector<std::string>& around = {});
// Comes before that, which then drops them. Their self times and figures go to the scopes around.
void drop_automatic_scopes(Profile& profile);

// For workers that ran one after another. Keeps the latest few apart, and adds up the rest as one
// thread with no events.
Profile with_oldest_workers_merged(Profile workers);

Profile with_earlier_workers(Profile latest, const Profile& earlier);

}  // namespace scopeline::detail
