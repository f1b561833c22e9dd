#include "runtime/lifecycle.hpp"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>

#include "profile/text.hpp"
#include "runtime/cost.hpp"
#include "runtime/this_thread.hpp"
#include "scopeline/scopeline.h"

uint64_t scopeline_detail_recording = 0;

namespace scopeline::detail {
namespace {

// Its lock comes before the registry's. No scope takes it, and no holder waits for a host.
struct Lifecycle {
    std::mutex mutex;
    std::vector<SessionRef> open;  // oldest first
    Settings settings;
    uint64_t last_number = 0;

    SessionRef guard_session;
    Relaxed<Owner> guard_owner;
    uint64_t guard_id = 0;

    void publish() {
        settings.events = 0;
        for (const auto& session : open)
            settings.events = std::max(settings.events, session->options.events);
        if (open.empty()) settings = {};
        registry().publish(settings);
        __atomic_store_n(&scopeline_detail_recording, open.empty() ? 0 : open.front()->number,
                         __ATOMIC_RELAXED);
    }

    SessionRef start(const SessionOptions& options) {
        measure_native_costs();
        auto session = std::make_shared<Session>(++last_number, options);
        open.reserve(open.size() + 1);
        if (open.empty()) {
            settings.recording = session->number;
            session->restart(now());
        } else {
            session->restart_as_window(settings.reset);
        }
        open.push_back(session);
        publish();
        return session;
    }

    ProfileRef stop(Session& session, std::optional<Ticks> end) {
        const auto at = std::find_if(open.begin(), open.end(),
                                     [&](const auto& other) { return other.get() == &session; });
        if (at == open.end()) return result_of(session);
        const SessionRef keep_alive = *at;
        const Recorders logs = registry().joined();
        const Reset reset = settings.reset;
        open.erase(at);
        if (guard_session == keep_alive) forget_guard();

        // A window reads first: the buffers may shrink without it.
        const bool last = open.empty();
        if (last) publish();
        if (last && !end) end = now();
        try {
            session.result = std::make_shared<Profile>(session.collect(logs, reset, end, last));
        } catch (const std::bad_alloc&) {
            session.failure = "There was not enough memory to collect this profile.";
        }
        session.release_memory();
        if (!last) publish();
        if (last) {
            for (const auto& log : logs) log->events.release_pages();
            release_own_recorder();
        }
        return result_of(session);
    }

    static ProfileRef result_of(Session& session) {
        if (session.result) return session.result;
        Profile empty;
        empty.warnings.emplace_back(session.failure);
        return session.result = std::make_shared<Profile>(std::move(empty));
    }

    void forget_guard() {
        guard_session = nullptr;
        guard_owner = 0;
    }
};

Lifecycle& lifecycle();

void before_fork() {
    lifecycle().mutex.lock();
    registry().mutex.lock();
}

void after_fork_in_parent() {
    registry().mutex.unlock();
    for (const auto& session : lifecycle().open) ++session->forks;
    lifecycle().mutex.unlock();
}

// The other threads are gone, perhaps in the middle of an update, so their logs are only leaked.
void after_fork_in_child() {
    Lifecycle& state = lifecycle();
    new (&registry().recorders) Recorders();
    abandon_recorder_after_fork();
    registry().mutex.unlock();
    for (const auto& session : state.open)
        session->failure = "This recording belongs to the parent process: a fork stops it here.";
    state.open.clear();
    state.forget_guard();
    state.publish();
    state.mutex.unlock();
}

Lifecycle& lifecycle() {
    static auto* const instance = [] {
        auto* created = new Lifecycle;
        pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
        return created;
    }();
    return *instance;
}

template <class Action>
auto locked(Action action) {
    Lifecycle& state = lifecycle();
    const std::lock_guard lock(state.mutex);
    return action(state);
}

}  // namespace

bool is_enabled() {
    static const bool enabled = [] {
        const char* setting = std::getenv("SCOPELINE");
        return !setting || std::string_view(setting) != "0";
    }();
    return enabled;
}

SessionRef start_session(const SessionOptions& options) {
    return locked([&](Lifecycle& state) { return state.start(options); });
}

void reset_session(Session& session) {
    locked([&](Lifecycle& state) {
        if (!session.is_open()) return;
        if (state.open.size() > 1) return session.restart_as_window(state.settings.reset);
        // Alone, it can have the threads clear their logs, which keeps min and max exact.
        state.settings.reset = {++state.last_number, now()};
        session.restart(state.settings.reset.time);
        state.publish();
    });
}

ProfileRef stop_session(Session& session) {
    return locked([&](Lifecycle& state) { return state.stop(session, std::nullopt); });
}

ProfileRef snapshot_session(Session& session) {
    return locked([&](Lifecycle& state) -> ProfileRef {
        if (!session.is_open()) return Lifecycle::result_of(session);
        return std::make_shared<Profile>(
            session.collect(registry().joined(), state.settings.reset, std::nullopt, false));
    });
}

SessionRef oldest_session() {
    return locked([](Lifecycle& state) { return state.open.empty() ? nullptr : state.open[0]; });
}

SessionRef start_guard_session(const Name& name, const SessionOptions& options) {
    return locked([&](Lifecycle& state) -> SessionRef {
        if (!state.open.empty()) return nullptr;
        std::string title = as_text(name.text);
        state.guard_session = state.start(options);
        state.guard_session->guard = std::move(title);
        state.guard_id = name.id;
        return state.guard_session;
    });
}

void set_guard_call(Session& session, Owner owner, Ticks start) {
    locked([&](Lifecycle& state) {
        state.guard_owner = owner;
        session.move_start(start);
    });
}

ProfileRef stop_guard_session(const Exit& exit, bool known, Ticks end) {
    if (!known && lifecycle().guard_owner != exit.owner) return nullptr;
    return locked([&](Lifecycle& state) -> ProfileRef {
        const bool same =
            state.guard_owner == exit.owner && (state.guard_id == exit.id || !exit.id);
        if (!state.guard_session || !(known || same)) return nullptr;
        return state.stop(*state.guard_session, end);
    });
}

void retire(Recorder& recorder) {
    locked([&](Lifecycle& state) {
        if (!registry().remove(recorder)) return;
        try {
            recorder.finish_calls_ended_elsewhere();
            if (recorder.applied_reset != state.settings.reset.number)
                recorder.apply(state.settings.reset);
            recorder.drop_all();
            const ThreadReading reading =
                read_thread(recorder, {state.settings.reset, now(), false, true});
            for (const auto& session : state.open) session->add_ended_thread(recorder, reading);
        } catch (const std::bad_alloc&) {
            for (const auto& session : state.open) session->lost_a_thread = true;
        }
        recorder.events.release_pages();
    });
}

}  // namespace scopeline::detail
