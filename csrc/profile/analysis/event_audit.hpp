// Holds a profile's events against its statistics, which count every call, to learn where the
// events are complete, and so which part of a time range they give true figures for.
#pragma once

#include "profile/profile.hpp"

namespace scopeline::detail {

struct Stretch {
    int64_t start;
    int64_t end;
};

// Those of one thread on the host, or those that it queued on the GPU.
inline size_t source_of(uint32_t thread, bool queued) { return 2 * size_t{thread} + queued; }

// A host scope's span on the GPU, as opposed to an imported kernel.
inline bool is_queued_work(const Profile& profile, const Event& event) {
    return event.stream != profile.threads[event.thread].stream;
}

// One path of one source.
struct PathAudit {
    Distribution finished;  // by the statistics, as are the next two
    uint64_t open = 0;
    int64_t total = 0;

    std::vector<int64_t> durations;  // of its events that ended
    uint64_t open_events = 0;
    int64_t event_time = 0, open_time = 0;
    int64_t shortest = INT64_MAX;  // of those events, but for the source's first
    uint64_t first_events = 0;     // how many of them start with the source's first

    // By how much its events and its total may differ, being converted from ticks apart.
    int64_t rounding() const;
    // A generator leaves an event each time that it is suspended.
    bool has_pieces() const;
    // Whether its events last through time that was not recorded.
    bool spans_unrecorded_time() const;
    // What each of `first_events` lacks, for having begun before the recording.
    int64_t clipped_time() const;
    // The longest call that has no event, at most. `durations` must be in descending order.
    int64_t longest_missing() const;
};

struct SourceAudit {
    std::unordered_map<uint32_t, PathAudit> paths;
    int64_t first_start = INT64_MAX;
    bool lost_events = false;
    std::vector<Stretch> complete;  // if it did: where none is missing
};

// By source.
std::vector<SourceAudit> audit_events(const Profile& profile);

struct RangePlan {
    Stretch range;
    std::vector<bool> keeps;  // by source
    std::vector<std::string> warnings;
};

// Throws std::invalid_argument if no thread has all its events in any part of the range.
RangePlan plan_range(const Profile& profile, const std::vector<SourceAudit>& sources,
                     Stretch asked);

}  // namespace scopeline::detail
