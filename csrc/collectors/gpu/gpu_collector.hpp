// The GPU times of one session. They arrive late, perhaps after their thread has ended, so they are
// kept apart from the call trees and joined with them when a profile is made.
#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "collectors/gpu/gpu_waits.hpp"
#include "cuda/poller.hpp"
#include "session/scope_table.hpp"

namespace scopeline::detail {

// By a path and the key of the inputs of a described call.
using GpuTimesByShape = std::map<std::pair<uint32_t, uint64_t>, CallTimes>;

class GpuCollector final : public Collector, public cuda::Sink {
  public:
    GpuCollector(size_t events, bool wants_phases)
        : most_spans_(events), wants_phases_(wants_phases) {}

    // A call counts if it both begins and ends between two of these.
    void start(Ticks time) override;
    void pause() override;
    void resume(Ticks time) override;
    std::shared_ptr<Collector> reset(Ticks time) override;
    void stop() override;
    void end_step(const EndedStep& step) override;
    void forget_steps() override;

    void catch_up() override { cuda::deliver_what_has_ended(); }
    void finish() override { cuda::unsubscribe(*this); }
    bool may_wait() const override { return cuda::is_polling(); }
    void deliver(const cuda::Pair* first, Ticks seen) override;
    bool awaits_pairs() const override;

    void add_to(Snapshot& snapshot) const override;
    GpuTimesByShape times_by_shape(Paths& paths) const;

  private:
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

    struct Timed {
        GpuMeasure measure;
        int64_t in_running_step = 0;
        bool running_began_earlier = false;  // a call of that time began before the step did
        bool is_cut = false;                 // a call lies partly in steps, and partly not
    };

    struct Contents {
        std::deque<Pause> pauses;
        Ticks start = 0;
        uint64_t first = 0, last = UINT64_MAX, delivered = 0;
        Ticks first_step = 0, running_step = 0;  // when they began, unless with the recording
        GpuWaits waits;
        ScopeTable<Timed> scopes;
        std::map<std::pair<const cuda::Context*, cuda::StreamKey>, uint32_t> stream_numbers;
        std::vector<Stream> streams;
        std::deque<Span> spans;
        GpuTimesByShape by_shape;
        Losses losses{};
    };

    void add(const cuda::Pair& pair, Ticks seen);
    void place_among_steps(Timed& timed, const cuda::Pair& pair) const;
    void add_times(Snapshot& snapshot) const;
    uint32_t stream_number(const cuda::Pair& pair);
    static std::vector<Event> placed(const Contents& contents, const TimeScale& scale);

    const size_t most_spans_;
    const bool wants_phases_;
    mutable std::mutex mutex_;
    Contents contents_;
};

}  // namespace scopeline::detail
