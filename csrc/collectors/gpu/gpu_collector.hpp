// The GPU times of one session. They arrive late, perhaps after their thread has ended, so they are
// kept apart from the call trees and joined with them when a profile is made.
#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "cuda/poller.hpp"
#include "session/profile_builder.hpp"

namespace scopeline::detail {

// By a path and the key of the inputs of a described call.
using GpuTimesByShape = std::map<std::pair<uint32_t, uint64_t>, CallTimes>;

class GpuTable final : public cuda::Sink {
  public:
    explicit GpuTable(size_t events) : most_spans_(events) {}

    // Takes the calls that begin after `time`, and forgets all others.
    void restart(Ticks time);
    // The same, and returns the others, closed.
    std::shared_ptr<GpuTable> take(Ticks time);
    // Takes no call that ends after now.
    void close();
    // Takes no call that ends between these two, or begins before the second.
    void pause();
    void resume(Ticks time);

    void deliver(const cuda::Pair* first, Ticks seen) override;
    bool awaits_pairs() const override;

    // `serials` has that of each thread of the profile. If `final`, what is pending counts as lost.
    GpuTimesByShape add_to(Profile& profile, const std::vector<uint64_t>& serials,
                           const TimeScale& scale, bool final) const;
    bool is_empty() const;

  private:
    struct Slot {
        uint64_t serial;
        uint32_t path;
        std::string category;
        GpuMeasure measure{};
    };

    struct Span {
        uint32_t slot, stream, track;
        int64_t duration;
        cuda::Position position;
        Ticks host_start, host_end, seen;
        uint64_t start_order, end_order;
    };

    // The pairs numbered after `first`, up to `last`.
    struct Pause {
        uint64_t first, last;
        Ticks end;
    };

    struct Contents {
        std::deque<Pause> pauses;
        Ticks start = 0;
        uint64_t first = 0, last = UINT64_MAX, delivered = 0;
        Paths paths;
        std::vector<Slot> slots;
        std::unordered_map<uint64_t, uint32_t> slots_by_node;
        std::map<std::pair<const cuda::Context*, cuda::StreamKey>, uint32_t> stream_numbers;
        std::vector<Stream> streams;
        std::deque<Span> spans;
        GpuTimesByShape by_shape;
        Losses losses{};
    };

    void add(const cuda::Pair& pair, Ticks seen);
    uint32_t slot_for(const cuda::Subject& subject);
    uint32_t stream_number(const cuda::Pair& pair);
    static std::vector<Event> placed(const Contents& contents, const TimeScale& scale);

    const size_t most_spans_;
    mutable std::mutex mutex_;
    Contents contents_;
};

}  // namespace scopeline::detail
