// A session's steps, and what it keeps of each thread to tell them apart.
#pragma once

#include "recorder/registry.hpp"
#include "session/profile_builder.hpp"

namespace scopeline::detail {

class StepLog {
  public:
    uint64_t number = 0;  // of the running step

    // Forgets all but the number.
    void restart(Ticks time);
    // For the running step, when nothing before it is being recorded.
    void begin_period(Ticks time);

    // Ends a recorded step. `time` is also the start of the next.
    void record(const Recorders& logs, Ticks time, const TimeScale& scale,
                std::optional<uint64_t> samples);
    // Begins step `next` now, and leaves what came since the last in no step.
    void begin_late(const Recorders& logs, Ticks time, uint64_t next);
    void skip() { ++number, ++series_.skipped; }

    // Gives a snapshot its slow steps' spans, and its time since the last step.
    void annotate(const ThreadLog& log, ThreadSnapshot& snapshot) const;

    std::vector<SlowStep> slowest(const TimeScale& scale) const;
    void add_to(Profile& profile, const TimeScale& scale, uint32_t rank) const;

  private:
    // Where a thread stood at the end of the last step.
    struct Position {
        uint64_t step = 0;
        uint64_t event = 0;
        std::vector<Ticks> totals;
        std::vector<Ticks> left_out;  // by begin_late()
    };

    struct Slow {
        Ticks start, end;
        std::unordered_map<uint64_t, std::shared_ptr<const KeptSpans>> spans;  // by serial
    };

    void note_positions(const Recorders& logs, Ticks time);
    void keep_events(const Recorders& logs, Ticks end);

    Ticks start_ = 0;
    StepSeries series_;
    std::unordered_map<uint64_t, Position> positions_;  // by serial
    std::map<uint64_t, Slow> slow_;                     // by number
};

}  // namespace scopeline::detail
