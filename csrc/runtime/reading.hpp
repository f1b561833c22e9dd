// Copies the statistics out of a thread's log, while that thread goes on writing.
#pragma once

#include <optional>

#include "profile/distribution.hpp"
#include "runtime/thread_log.hpp"

namespace scopeline::detail {

// In ticks, and exact, so that one reading can be subtracted from a later one.
struct NodeReading {
    uint64_t calls = 0;
    uint64_t open = 0;
    Ticks total = 0;
    Ticks open_since = 0, open_until = 0;  // the call on the active stack, if there is one
    Ticks sum = 0;
    Wide squares = 0;
    Ticks min = UINT64_MAX;
    Ticks max = 0;
    Ticks first_end = 0;
    Ticks before_step = 0, in_running_step = 0;  // the parts of the total that no step has
    bool predates = false;  // its only calls were open before anyone asked for a recording
    Histogram histogram;
    double squared_deviations() const;
};

// A copy of the spans that end before number `end`.
struct KeptSpans {
    uint64_t end;
    std::vector<SpanCopy> spans;
};

struct ThreadReading {
    std::vector<const Node*> nodes;
    std::vector<NodeReading> values;  // by index
    uint32_t track = 0;               // of the active stack
    uint64_t first_event = 0;
    uint64_t end_event = 0;
    Losses losses{};
    std::vector<Straddler> straddlers;
    std::vector<std::shared_ptr<const KeptSpans>> kept;  // of slow steps, oldest first
};

struct ReadOptions {
    Reset reset;
    // The present, for a thread that stands still. Otherwise each open call is aged as it is read,
    std::optional<Ticks> time;
    // ... children before parents at the end of an interval and after them at its start, so that
    // no child comes out longer than its parent.
    bool at_start = false;
    bool thread_ended = false;
    bool histograms = true;
};

ThreadReading read_thread(const ThreadLog& log, const ReadOptions& options);

// By node, and quick enough for every step.
void read_totals(const ThreadLog& log, ReadOptions options, std::vector<Ticks>& totals);

// Leaves in `later` what happened since `earlier`, which was taken at `start`.
void subtract(ThreadReading& later, const ThreadReading& earlier, Ticks start);

}  // namespace scopeline::detail
