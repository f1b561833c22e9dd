// An errand is a piece of work that a pool's thread does for a scope on another thread.
//
// Its scopes are filed under that one. Those that it leaves open, as a generator does, are
// stranded: they wait on no stack for whichever thread goes on with them, so the next errand is not
// theirs.
#pragma once

#include "recorder/recorder.hpp"

namespace scopeline::detail {

// The root if nothing is recording.
Parent here() noexcept;

// For a host whose thread is up to date.
Parent parent_at(Node& node) noexcept;
// Whether it has begun just now, and some stranded call may be its to resume.
bool begin_errand(Parent parent) noexcept;
void end_errand() noexcept;
void resume_stranded(Owner generator) noexcept;

std::optional<Frame> exit_stranded(Recorder& recorder, const Exit& exit, Ticks end);

}  // namespace scopeline::detail
