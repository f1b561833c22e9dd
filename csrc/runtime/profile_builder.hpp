// Turns readings of threads into a profile.
#pragma once

#include "profile/profile.hpp"
#include "runtime/reading.hpp"

namespace scopeline::detail {

struct TimeScale {
    Ticks origin;
    double nanoseconds_per_tick;

    // Rounding down keeps children within their parent.
    int64_t duration(Ticks ticks) const { return int64_t(double(ticks) * nanoseconds_per_tick); }
    int64_t position(Ticks time) const { return duration(ticks_between(origin, time)); }
};

// For tables that are kept apart from the call trees.
uint32_t intern_path(Paths& paths, const Node& node);
// `serials` is what ProfileBuilder::finish() gave, and not empty.
uint32_t thread_with(const std::vector<uint64_t>& serials, uint64_t serial);

class ProfileBuilder {
  public:
    // `events` is how many to keep for each thread.
    explicit ProfileBuilder(size_t events) : events_(events) {}

    // Threads end without bound, so those that have ended are subject to the limits.
    void add_thread(const ThreadLog& log, const ThreadReading& reading, const TimeScale& scale,
                    bool ended);

    // `serials` gets that of each of the profile's threads.
    Profile finish(std::vector<uint64_t>& serials) &&;

  private:
    uint32_t thread_for(const ThreadLog& log, bool ended);
    std::vector<uint32_t> add_entries(const ThreadReading& reading, std::vector<Measure> measures,
                                      uint32_t thread, bool ended);
    void add_entry(Entry entry);
    size_t add_events(const ThreadLog& log, const ThreadReading& reading, const TimeScale& scale,
                      const std::vector<uint32_t>& paths, uint32_t thread);

    Profile profile_;
    size_t events_;
    std::vector<uint64_t> serials_;  // by thread
    uint32_t other_threads_ = none;
    std::unordered_map<uint32_t, size_t> other_threads_entries_;  // by path
};

}  // namespace scopeline::detail
