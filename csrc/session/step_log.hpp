// A session's steps, and what it keeps of each thread to tell them apart.
#pragma once

#include "recorder/registry.hpp"
#include "session/profile_builder.hpp"
#include "session/step_report.hpp"
#include "session/wait_meter.hpp"

namespace scopeline::detail {

class StepLog {
  public:
    uint64_t number = 0;         // of the running step
    bool are_automatic = false;  // until the program ends one itself
    bool is_warm = false;        // automatic ones are past start-up and warm-up

    // Forgets all but the number.
    void restart(Ticks time);
    // For the running step, when nothing before it is being recorded.
    void begin_period(Ticks time);

    // Step 0 is running again, since `start`.
    void forget(Ticks start);

    // Ends a recorded step. `time` is also the start of the next.
    SlowStep record(const Recorders& logs, const Window& window, Ticks time, const TimeScale& scale,
                    const StepReport& report);
    // Begins step `next` now, and leaves what came since the last in no step.
    void begin_late(const Recorders& logs, const Window* window, Ticks time, uint64_t next);
    void count_warm_up() { ++series_.warm_up; }
    void skip(Ticks time) { ++number, ++series_.skipped, start_ = time; }
    // Of the running step.
    Ticks start() const { return start_; }

    // Gives a snapshot its slow steps' spans, and its time since the last step.
    void annotate(const ThreadLog& log, ThreadSnapshot& snapshot) const;

    const StepSeries& series() const { return series_; }
    std::vector<SlowStep> slowest(const TimeScale& scale) const;
    void add_to(Profile& profile, const TimeScale& scale, uint32_t rank) const;

    bool has_ranks = false;  // or else nobody is waited for
    // The serial of the thread that ended the latest recorded step, or 0.
    uint64_t thread() const { return thread_; }

  private:
    // Where a thread stood at the end of the last step.
    struct Position {
        uint64_t step = 0;
        uint64_t event = 0;
        std::vector<Ticks> totals;
        std::vector<Ticks> left_out;         // by begin_late()
        bool leaves_out_all_before = false;  // with the time from before the window
    };

    struct Slow {
        Ticks start, end;
        std::unordered_map<uint64_t, std::shared_ptr<const KeptSpans>> spans;  // by serial
    };

    void note_positions(const Recorders& logs, Ticks time);
    void itemise_waits(const ThreadLog& log, const TimeScale& scale);
    void keep_events(const Recorders& logs, Ticks end);

    Ticks start_ = 0;
    uint64_t thread_ = 0;
    StepSeries series_;
    WaitMeter waits_;
    std::unordered_map<uint64_t, Position> positions_;  // by serial
    std::map<uint64_t, Slow> slow_;                     // by number
};

}  // namespace scopeline::detail
