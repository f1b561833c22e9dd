// Simulated time, and the queues of work that drain as it passes.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "abi.hpp"

namespace stand_in {

struct DeviceClock {
    Nanoseconds host_origin = 0;
    Nanoseconds reading_at_origin = 0;
    double drift_ppm = 0;
    Nanoseconds tick = 32;

    Nanoseconds exact_reading(Nanoseconds host_time) const;
    Nanoseconds reading(Nanoseconds host_time) const;
    void set_drift(double ppm, Nanoseconds now);
};

// A kernel, a marker, a wait or a stall.
struct Work {
    Nanoseconds earliest_start = 0;
    Nanoseconds duration = 0;
    std::vector<std::shared_ptr<Work>> prerequisites;
    bool stalled = false;
    std::uint64_t submitted_in_step = 0;

    bool done = false;
    Nanoseconds finished_at = 0;
    Nanoseconds timestamp = 0;
};
using WorkPtr = std::shared_ptr<Work>;

// Apart from its stream, because a destroyed stream still finishes what it was given.
struct Queue {
    const DeviceClock* clock = nullptr;
    std::deque<WorkPtr> pending;
    Nanoseconds free_at = 0;
};

class Timeline {
  public:
    Nanoseconds now() const;
    bool is_manual() const { return manual_; }
    void set_manual(bool manual);
    void advance(Nanoseconds duration);
    void advance_to_next_completion();

    void submit(const std::shared_ptr<Queue>& queue, const WorkPtr& work, bool needs_advance);
    void settle();

  private:
    bool finish_head(Queue& queue, Nanoseconds time) const;

    bool manual_ = false;
    // The whole time under the manual clock; otherwise the lead over CLOCK_MONOTONIC.
    Nanoseconds base_ = 0;
    std::uint64_t step_ = 1;
    std::vector<std::shared_ptr<Queue>> busy_;
};

}  // namespace stand_in
