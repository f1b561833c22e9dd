// The open sessions, and the settings that they ask of every thread.
#pragma once

#include "session/lifecycle.hpp"

namespace scopeline::detail {

// Its lock comes before the registry's. No scope takes it, and no holder waits for a host.
struct OpenSessions {
    std::mutex mutex;
    std::vector<SessionRef> open;  // oldest first
    Settings settings;
    uint64_t last_number = 0;

    SessionRef start(const Options& options, std::shared_ptr<Output> output = nullptr,
                     std::optional<std::string> guard = std::nullopt);
    void stop(Session& session, std::optional<Ticks> end);
    void set_paused(Session& session, bool paused, Ticks time);
    // Nobody can call step() on a session in the background, so it shares a profiler's steps. It
    // learns of the first only when that is over.
    void end_step(Session& leader, std::optional<uint64_t> samples, Ticks time);

    // A change is published even if memory ran out part of the way, here or before.
    void publish() noexcept;
    SessionRef foreground() const;
    SessionRef numbered(uint64_t number) const;
    void count_unrecorded_child(Loss how);
};

OpenSessions& open_sessions();

template <class Action>
auto locked(Action action) {
    OpenSessions& state = open_sessions();
    const std::lock_guard lock(state.mutex);
    return action(state);
}

}  // namespace scopeline::detail
