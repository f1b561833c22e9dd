// An outermost call that has just ended, and the tags that are given to those that are open.
#pragma once

#include "recorder/recorder.hpp"
#include "session/call_gathering.hpp"

namespace scopeline::detail {

class EndedCall {
  public:
    Recorder& recorder;
    const Node& node;
    const CallKey key;
    const Ticks duration;
    Tags tags;

    EndedCall(Recorder& its_recorder, const Frame& frame, Ticks end);

    // Of its path.
    std::vector<std::string> names() const;
};

// Tells the collectors, if the frame is that of an outermost call or guard.
void report_ended_call(Recorder& recorder, const Frame& frame, Ticks end) noexcept;

void report_calls_ended_elsewhere(Recorder& recorder);

// For the outermost call that is open here, and the guard.
void add_tags(Tags tags) noexcept;

}  // namespace scopeline::detail
