// Outermost guards. Each has a session, which shows what it has claimed and what is nobody's.
#pragma once

#include "session/lifecycle.hpp"

namespace scopeline::detail {

struct GuardStart {
    SessionRef session;
    bool is_past_limit = false;
};

// There is no session if a profiler has started meanwhile.
GuardStart start_guard_session(const Name& name, const Options& options);
// Before the guard is entered, and after. Its wall time is its own total.
void note_guard_call(Session& session, const Recorder& recorder, const Name& name, Owner owner);
void note_guard_start(Session& session, Ticks start);

// Both return the session that they have stopped, if any. The second is for an exit whose call was
// found on no stack.
SessionRef stop_guard_session(uint64_t guard, Ticks end);
SessionRef stop_guard_session(const Exit& exit, Ticks end);

// Under the registry's lock: the open guard under which the calling thread was started, or 0.
uint64_t guard_above_thread(std::optional<uint64_t> known);

}  // namespace scopeline::detail
