// Starts and ends sessions. A recording lasts for as long as any session is open.
#pragma once

#include "os/environment.hpp"
#include "session/session.hpp"

namespace scopeline::detail {

using SessionRef = std::shared_ptr<Session>;
using ProfileRef = std::shared_ptr<const Profile>;

// Returns what it ended.
ProfileRef reset_session(Session& session);
// Stopping is quick. Finishing comes next, and may wait for collectors. Both can be repeated.
void stop_session(Session& session);
ProfileRef finish_session(Session& session);
// The final profile, once the session has finished.
ProfileRef snapshot_session(Session& session, size_t most_events = SIZE_MAX);
// There is none once the session has stopped.
std::optional<Profile> checkpoint_session(Session& session, const EventBudget& budget);
void pause_session(Session& session, bool paused);

// Hands an ending thread's numbers to the open sessions.
void retire(Recorder& recorder);
// The same for a recorder whose thread goes on with another. False if its recording is over.
bool hand_over(Recorder& old, const std::shared_ptr<Recorder>& fresh);

// Part of each token of a recording, so that one from an earlier recording matches nothing.
constexpr Owner token_salt(uint64_t recording) { return (recording & 0x3fff) << 2 | token_bit; }

}  // namespace scopeline::detail
