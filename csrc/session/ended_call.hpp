// An outermost call that has just ended, and the tags that are given to those that are open.
#pragma once

#include "profile/profile.hpp"
#include "recorder/recorder.hpp"

namespace scopeline::detail {

class EndedCall {
  public:
    const Node& node;
    const Ticks began, duration;

    EndedCall(const Recorder& recorder, const Frame& frame, Ticks end);

    // Its times are in ticks, and its start is a reading. Gathering the tree takes a while.
    SlowCall with_tags() const;
    const SlowCall& with_tree();

  private:
    const Recorder& recorder_;
    const uint64_t call_;
    Tags tags_;
    std::optional<SlowCall> with_tree_;
};

// Tells the collectors, if the frame is that of an outermost call or guard.
void report_ended_call(Recorder& recorder, const Frame& frame, Ticks end) noexcept;

// For a log that nothing will write to again.
void keep_history(const Recorder& recorder, bool thread_goes_on) noexcept;

// For the outermost call that is open here, and the guard.
void add_tags(Tags tags) noexcept;

}  // namespace scopeline::detail
