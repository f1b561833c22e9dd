// The statistics of steps, recorded or imported.
#pragma once

#include "profile/profile.hpp"

namespace scopeline::detail {

constexpr size_t slow_steps_kept = 5;

// Returns whether the step is among the slowest so far.
bool add_step(StepSeries& series, const SlowStep& step, std::optional<uint64_t> samples,
              int64_t resident = 0);

// For a wait that is known only after its step has been added.
void add_wait(StepSeries& series, uint64_t step, int64_t time);

// Samples keep the steps with the lowest. No period in a program falls into step with it.
inline uint64_t lot_of(uint64_t step) {
    step = (step + 1) * 0x9e3779b97f4a7c15;
    step = (step ^ step >> 30) * 0xbf58476d1ce4e5b9;
    return step ^ step >> 27;
}

// The recorded series, then one for each rank's imported steps.
std::vector<StepSeries> step_series_of(const Profile& profile);

// The time of all steps in which their threads had no scope open, if that is known.
std::optional<int64_t> untracked_in_steps(const Profile& profile);

// Joins neighbours until there are at most `count`.
std::vector<StepSegment> condensed(std::vector<StepSegment> segments, size_t count);

// How much longer a step takes in the last quarter than in the first, as a fraction. It goes by
// medians, so that one stall is no drift.
std::optional<double> drift_of(const StepSeries& series);

}  // namespace scopeline::detail
