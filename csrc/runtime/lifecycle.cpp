#include "runtime/lifecycle.hpp"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>

#include "profile/text.hpp"
#include "runtime/cost.hpp"
#include "runtime/following.hpp"
#include "runtime/harmless.hpp"
#include "runtime/termination.hpp"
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
    Relaxed<uint64_t> guard_id;

    // A change is published even if memory ran out part of the way, here or before.
    void publish() noexcept {
        settings = {settings.recording, 0, settings.reset};
        for (const auto& session : open) {
            settings.events = std::max(settings.events, session->options.events);
            if (session->is_paused()) continue;
            settings.gpu = settings.gpu || session->options.gpu;
            settings.nvtx = settings.nvtx || session->options.nvtx;
            harmlessly([&] {
                if (session->operators) settings.operator_tables.push_back(session->operators);
                if (auto start = session->window_start()) settings.window_starts.push_back(*start);
            });
        }
        if (open.empty()) settings = {};
        registry().publish(std::move(settings));  // which leaves the numbers
        const SessionRef oldest = foreground();
        const uint64_t number = oldest ? oldest->number : open.empty() ? 0 : only_in_background;
        __atomic_store_n(&scopeline_detail_recording, number, __ATOMIC_RELAXED);
    }

    SessionRef foreground() const {
        for (const auto& session : open)
            if (!session->options.background) return session;
        return nullptr;
    }

    void set_paused(Session& session, bool paused, Ticks time) {
        if (paused == session.is_paused()) return;
        harmlessly([&] {
            if (paused) {
                session.pause(registry().joined(), settings.reset, time);
            } else if (open.size() > 1) {
                session.resume_as_window(settings.reset);
            } else {
                settings.reset = {++last_number, now()};
                session.resume(settings.reset.time);
            }
        });
        publish();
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
            const SessionRef older = foreground();
            if (!options.background)
                session->foreground_start = older ? older->foreground_start : session->start();
        }
        if (!options.schedule.records(0)) session->pause({}, settings.reset, session->start());
        cuda::subscribe(session->gpu);
        open.push_back(session);
        publish();
        return session;
    }

    void stop(Session& session, std::optional<Ticks> end) {
        if (!session.is_open) return;
        const Recorders logs = harmlessly([] { return registry().joined(); });
        const Reset reset = settings.reset;
        if (guard_session.get() == &session) forget_guard();
        open.erase(std::find_if(open.begin(), open.end(),
                                [&](const auto& other) { return other.get() == &session; }));
        session.is_open = false;

        // A window reads first: the buffers may shrink without it.
        const bool last = open.empty();
        if (last) publish();
        if (last && !end) end = now();
        session.gpu->close();
        if (session.operators) session.operators->close();
        harmlessly([&] { session.stopped = session.collect(logs, reset, end, last); });
        if (!last) return publish();
        for (const auto& log : logs) log->events.release_pages();
        release_own_recorder();
    }

    static ProfileRef result_of(Session& session) {
        if (session.result) return session.result;
        Profile empty;
        empty.warnings.emplace_back(session.failure);
        return session.result = std::make_shared<Profile>(std::move(empty));
    }

    // Nobody can call step() on a session in the background, so it shares a profiler's steps. It
    // learns of the first only when that is over.
    void end_step(Session& leader, std::optional<uint64_t> samples, Ticks time) {
        const Recorders logs = registry().joined();
        leader.end_step(logs, settings.reset, samples, time);
        for (const auto& session : open) {
            if (!session->options.background) continue;
            const auto leads_it = [&](const auto& one) {
                return one->number == session->steps_with;
            };
            if (session->steps_with == leader.number) {
                session->end_step(logs, settings.reset, samples, time);
            } else if (std::none_of(open.begin(), open.end(), leads_it)) {
                session->steps_with = leader.number;
                session->begin_step(logs, settings.reset, leader.steps.number, time);
            }
        }
    }

    void continue_after_fork(const std::vector<SessionRef>& inherited) {
        let_outputs_sleep();
        for (const auto& session : inherited)
            if (const auto options = options_after_fork(*session)) start(*options);
    }

    void forget_guard() {
        guard_session = nullptr;
        guard_owner = 0;
        guard_id = 0;
    }
};

Lifecycle& lifecycle();

void before_fork() {
    lifecycle().mutex.lock();
    registry().mutex.lock();
}

void after_fork_in_parent() {
    registry().mutex.unlock();
    for (const auto& session : lifecycle().open) session->forks += !session->options.output;
    lifecycle().mutex.unlock();
}

// The other threads are gone, perhaps in the middle of an update, so their logs are only leaked.
void after_fork_in_child() {
    Lifecycle& state = lifecycle();
    new (&registry().recorders) Recorders();
    abandon_recorder_after_fork();
    registry().mutex.unlock();
    cuda::forget_after_fork();
    forget_termination_after_fork();
    for (const auto& session : state.open) {
        session->is_open = false;
        session->inherited = true;
        session->failure = "This recording belongs to the parent process: a fork stops it here.";
    }
    const std::vector<SessionRef> inherited = std::exchange(state.open, {});
    state.forget_guard();
    state.publish();
    harmlessly([&] { state.continue_after_fork(inherited); });
    state.mutex.unlock();
}

Lifecycle& lifecycle() {
    static auto* const instance = [] {
        registry();  // here, since no handler of a fork can fail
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

Output* output_with_children(const Session& session) {
    Output* output = session.options.output.get();
    const bool leads = output && output->role != Output::Role::child;
    return leads && locked([&](Lifecycle&) { return session.is_open; }) ? output : nullptr;
}

ProfileRef collect_result(Session& session) {
    cuda::unsubscribe(*session.gpu);
    return locked([&](Lifecycle&) {
        if (std::optional<HostProfile> host = std::exchange(session.stopped, std::nullopt))
            harmlessly([&] {
                session.result =
                    std::make_shared<Profile>(session.complete(std::move(*host), true));
                session.release_memory();
            });
        return Lifecycle::result_of(session);
    });
}

}  // namespace

bool is_enabled() {
    static const bool enabled = [] {
        const char* setting = std::getenv("SCOPELINE");
        return !setting || std::string_view(setting) != "0";
    }();
    return enabled;
}

SessionRef start_session(SessionOptions options) {
    options.nvtx = options.nvtx && nvtx::tool_is_attached();
    return locked([&](Lifecycle& state) { return state.start(options); });
}

void reset_session(Session& session) {
    if (Output* output = output_with_children(session))
        harmlessly([&] { output->forget_children(); });
    locked([&](Lifecycle& state) {
        if (!session.is_open) return;
        harmlessly([&] {
            if (state.open.size() > 1) {
                session.restart_as_window(state.settings.reset);
            } else {
                // Alone, it can have the threads clear their logs, which keeps min and max exact.
                state.settings.reset = {++state.last_number, now()};
                session.restart(state.settings.reset.time);
            }
        });
        state.publish();
    });
}

void stop_session(Session& session) {
    locked([&](Lifecycle& state) { state.stop(session, std::nullopt); });
}

ProfileRef finish_session(Session& session) {
    if (locked([&](Lifecycle&) { return session.inherited; })) return snapshot_session(session);
    const ProfileRef result = harmlessly([&] { return collect_result(session); });
    if (session.options.output) harmlessly([&] { session.options.output->finish(result); });
    if (!result) throw std::bad_alloc();
    return result;
}

void stop_unattended(Session& session) {
    stop_session(session);
    collect_result(session);
}

void step_session(Session& session, std::optional<uint64_t> samples) {
    const std::optional<bool> pauses = locked([&](Lifecycle& state) -> std::optional<bool> {
        if (!session.is_open) return std::nullopt;
        const Ticks time = now();
        state.end_step(session, samples, time);
        const bool paused = !session.options.schedule.records(session.steps.number);
        if (paused == session.is_paused()) return std::nullopt;
        if (paused) state.set_paused(session, true, time);
        return paused;
    });
    if (!pauses) return;
    // The children are waited for between two periods, where it is part of no step.
    if (Output* output = output_with_children(session)) output->family->set_paused(*pauses);
    if (!*pauses) pause_session(session, false);
}

void pause_session(Session& session, bool paused) {
    locked([&](Lifecycle& state) {
        if (session.is_open) state.set_paused(session, paused, now());
    });
}

std::optional<Profile> checkpoint_session(Session& session, const EventBudget& budget) {
    std::optional<Profile> profile = locked([&](Lifecycle& state) -> std::optional<Profile> {
        if (!session.is_open) return std::nullopt;
        return session.checkpoint(registry().joined(), state.settings.reset, budget);
    });
    if (!profile) return profile;
    const std::vector<StepSeries>& steps = profile->step_series;
    keep_latest_events(*profile, steps.empty() ? std::vector<SlowStep>() : steps[0].slowest,
                       budget);
    return profile;
}

void identify_again(Session& session) {
    locked([&](Lifecycle&) { session.process = identify_process(); });
}

ProfileRef snapshot_session(Session& session) {
    return locked([&](Lifecycle& state) -> ProfileRef {
        if (!session.is_open && !session.stopped) return Lifecycle::result_of(session);
        HostProfile host =
            session.stopped
                ? *session.stopped
                : session.collect(registry().joined(), state.settings.reset, std::nullopt, false);
        return std::make_shared<Profile>(session.complete(std::move(host), false));
    });
}

SessionRef oldest_session() {
    return locked([](Lifecycle& state) { return state.foreground(); });
}

std::vector<SessionRef> open_sessions() {
    return locked([](Lifecycle& state) { return state.open; });
}

SessionRef start_guard_session(const Name& name, const SessionOptions& options) {
    return locked([&](Lifecycle& state) -> SessionRef {
        if (state.foreground()) return nullptr;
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

SessionRef stop_guard_session(const Exit& exit, bool known, Ticks end) {
    const auto is_guards = [&](const Lifecycle& state) {
        return known || exit.is_surely_of(state.guard_id, state.guard_owner);
    };
    if (!is_guards(lifecycle())) return nullptr;
    return locked([&](Lifecycle& state) -> SessionRef {
        if (!state.guard_session || !is_guards(state)) return nullptr;
        const SessionRef session = state.guard_session;
        state.stop(*session, end);
        return session;
    });
}

void retire(Recorder& recorder) {
    locked([&](Lifecycle& state) {
        if (!registry().remove(recorder)) return;
        harmlessly([&] {
            recorder.finish_calls_ended_elsewhere();
            if (recorder.applied_reset != state.settings.reset.number)
                recorder.apply(state.settings.reset);
            recorder.drop_all();
            const ThreadReading reading =
                read_thread(recorder, {state.settings.reset, now(), false, true});
            for (const auto& session : state.open) session->add_ended_thread(recorder, reading);
        });
        recorder.events.release_pages();
    });
}

}  // namespace scopeline::detail
