// Turns snapshots of threads into a profile.
#pragma once

#include "profile/analysis/trimming.hpp"
#include "recorder/thread_snapshot.hpp"

namespace scopeline::detail {

struct TimeScale {
    Ticks origin;
    double nanoseconds_per_tick;

    // Rounding down keeps children within their parent.
    int64_t duration(Ticks ticks) const { return int64_t(double(ticks) * nanoseconds_per_tick); }
    int64_t position(Ticks time) const { return duration(ticks_between(origin, time)); }
    PackedHistogram of(const Histogram& in_ticks) const;
};

// The serial and the name of the threads that were merged.
constexpr uint64_t other_threads = UINT64_MAX;
constexpr const char* other_threads_name = "(other threads)";

// `serials` is what ProfileBuilder::finish() gave, and not empty.
uint32_t thread_with(const std::vector<uint64_t>& serials, uint64_t serial);

class ProfileBuilder {
  public:
    // `events` is how many to keep for each thread.
    explicit ProfileBuilder(size_t events) : events_(events) {}

    // Threads end without bound, so those that have ended are subject to the limits.
    void add_thread(const ThreadLog& log, const ThreadSnapshot& snapshot, const TimeScale& scale,
                    bool ended);

    // What a thread did until a pause, or until it got a new tree. Its later snapshots add to the
    // same rows.
    void add_period(const ThreadLog& log, ThreadSnapshot snapshot, const TimeScale& scale);
    // Keeps the events of many periods within bounds.
    void trim_events(const std::vector<SlowStep>& slow_steps);
    // What was added since the last call now lies within a step, or else never will.
    void end_step(bool counts);
    // All that was added is part of the running step again.
    void forget_steps();
    bool has_periods() const { return has_periods_; }
    void keep_at_most(size_t events) { events_ = std::min(events_, events); }

    // `serials` gets that of each of the profile's threads.
    Profile finish(std::vector<uint64_t>& serials) &&;

  private:
    uint32_t thread_for(const ThreadLog& log, bool ended);
    std::vector<uint32_t> add_entries(const ThreadSnapshot& snapshot, std::vector<Measure> measures,
                                      const TimeScale& scale, uint32_t thread, bool ended);
    void add_entry(Entry entry, int64_t in_running_step);
    size_t add_events(const ThreadLog& log, const ThreadSnapshot& snapshot, const TimeScale& scale,
                      const std::vector<uint32_t>& paths, uint32_t thread);

    Profile profile_;
    size_t events_;
    std::vector<uint64_t> serials_;  // by thread
    uint32_t other_threads_ = none;
    bool has_periods_ = false;
    std::unordered_map<uint64_t, uint32_t> continued_threads_;  // by ThreadLog::thread
    std::map<std::pair<uint64_t, uint32_t>, size_t>
        continued_entries_;                      // by thread, path, category
    std::map<size_t, int64_t> in_running_step_;  // by entry
    size_t events_when_trimmed_ = 0;
};

}  // namespace scopeline::detail
