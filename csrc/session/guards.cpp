#include "session/guards.hpp"

#include "base/limits.hpp"
#include "base/text.hpp"
#include "os/process.hpp"
#include "os/scheduling.hpp"
#include "profile/analysis/slow_calls.hpp"
#include "profile/lists.hpp"
#include "session/open_sessions.hpp"

namespace scopeline::detail {

GuardStart start_guard_session(const Name& name, const Options& options) {
    return locked([&](OpenSessions& state) -> GuardStart {
        if (state.settings.profiler) return {};
        if (state.open.size() >= limits::open_guards) return {nullptr, true};
        return {state.start(options, nullptr, as_text(name.text))};
    });
}

void note_guard_call(Session& session, const Recorder& recorder, const Name& name, Owner owner) {
    GuardCall call{session.number, name.id, owner, std::nullopt};
    if (recorder.system_id == own_pid() && !recorder.is_in_task()) {
        std::vector<int>& threads = call.older_threads.emplace(own_thread_ids());
        threads.push_back(own_pid());
        std::sort(threads.begin(), threads.end());
    }
    Paths paths;
    std::vector<std::string> around = names_along(paths, intern_path(paths, *recorder.current));
    locked([&](OpenSessions&) {
        session.around_guard = std::move(around);
        const std::lock_guard lock(registry().mutex);
        registry().guard_calls.push_back(std::move(call));
    });
}

void note_guard_start(Session& session, Ticks start) {
    locked([&](OpenSessions&) { session.move_start(start); });
}

SessionRef stop_guard_session(uint64_t guard, Ticks end) {
    return locked([&](OpenSessions& state) -> SessionRef {
        const SessionRef session = state.numbered(guard);
        if (!session) return nullptr;
        {
            const std::lock_guard lock(registry().mutex);
            erase_where(registry().guard_calls, [&](auto& call) { return call.guard == guard; });
        }
        state.stop(*session, end);
        return session;
    });
}

SessionRef stop_guard_session(const Exit& exit, Ticks end) {
    uint64_t guard = 0;
    size_t matches = 0;
    {
        const std::lock_guard lock(registry().mutex);
        for (const GuardCall& call : registry().guard_calls)
            if (exit.is_surely_of(call.id, call.owner)) guard = call.guard, ++matches;
    }
    return matches == 1 ? stop_guard_session(guard, end) : nullptr;
}

// The system does not say who started a thread. But a guard that the main thread holds outside any
// task is one around the whole program, and no request's.
uint64_t guard_above_thread(std::optional<uint64_t> known) {
    for (const GuardCall& call : registry().guard_calls) {
        const auto& older = call.older_threads;
        if (known ? call.guard == *known
                  : older && !std::binary_search(older->begin(), older->end(), own_thread_id()))
            return call.guard;
    }
    return 0;
}

}  // namespace scopeline::detail
