#include "session/lifecycle.hpp"

#include "base/error_boundary.hpp"
#include "base/text.hpp"
#include "checkpoint/unfollowed_children.hpp"
#include "session/lifecycle_state.hpp"

namespace scopeline::detail {
namespace {

Output* output_with_children(const Session& session) {
    Output* output = session.options.output.get();
    const bool leads = output && output->role != Output::Role::child;
    return leads && locked([&](Lifecycle&) { return session.is_open; }) ? output : nullptr;
}

ProfileRef result_of(Session& session) {
    if (session.result) return session.result;
    Profile empty;
    empty.warnings.emplace_back(session.failure);
    return session.result = std::make_shared<Profile>(std::move(empty));
}

ProfileRef collect_result(Session& session) {
    cuda::unsubscribe(*session.gpu);
    return locked([&](Lifecycle&) {
        if (std::optional<HostProfile> host = std::exchange(session.stopped, std::nullopt))
            error_boundary([&] {
                session.result =
                    std::make_shared<Profile>(session.complete(std::move(*host), true));
                session.release_memory();
            });
        return result_of(session);
    });
}

}  // namespace

SessionRef start_session(SessionOptions options) {
    options.nvtx = options.nvtx && nvtx::tool_is_attached();
    return locked([&](Lifecycle& state) { return state.start(options); });
}

ProfileRef reset_session(Session& session) {
    if (Output* output = output_with_children(session)) {
        output->family->reset();
        note_unfollowed_children(session);
    }
    cuda::deliver_what_has_ended();
    return locked([&](Lifecycle& state) -> ProfileRef {
        if (!session.is_open) return std::make_shared<Profile>();
        const Ticks time = now();
        const std::shared_ptr<Window> ended = session.replace_window(time);
        state.publish();
        return std::make_shared<Profile>(
            session.end_and_restart(registry().joined(), ended.get(), time));
    });
}

void stop_session(Session& session) {
    locked([&](Lifecycle& state) { state.stop(session, std::nullopt); });
}

ProfileRef finish_session(Session& session) {
    if (locked([&](Lifecycle&) { return session.inherited; })) return snapshot_session(session);
    note_unfollowed_children(session);
    const ProfileRef result = error_boundary([&] { return collect_result(session); });
    if (session.options.output) error_boundary([&] { session.options.output->finish(result); });
    if (!result) throw std::bad_alloc();
    return result;
}

void stop_unattended(Session& session) {
    stop_session(session);
    collect_result(session);
}

bool end_step(Session& session, std::optional<uint64_t> samples) {
    const bool switches = locked([&](Lifecycle& state) {
        if (!session.is_open) return false;
        const Ticks time = now();
        error_boundary([&] { state.end_step(session, samples, time); });
        const bool paused = !session.options.schedule.records(session.steps.number);
        if (paused == session.is_paused()) return false;
        if (paused) state.set_paused(session, true, time);
        return true;
    });
    const Output* output = session.options.output.get();
    if (switches && output && output->family->has_had_children()) return true;
    if (switches) follow_schedule(session);
    return false;
}

// The children are waited for between two periods, where it is part of no step.
void follow_schedule(Session& session) {
    const auto skips = [&](Lifecycle&) {
        return !session.options.schedule.records(session.steps.number);
    };
    if (Output* output = output_with_children(session)) output->family->set_paused(locked(skips));
    locked([&](Lifecycle& state) {
        if (session.is_open) state.set_paused(session, skips(state), now());
    });
}

void count_spawned_child() {
    locked([](Lifecycle& state) { state.count_unrecorded_child(Loss::spawns); });
}

void note_unfollowed_children(Session& session) noexcept {
    const Output* output = session.options.output.get();
    if (!output || output->role == Output::Role::child || session.options.background) return;
    error_boundary([&] {
        auto found = unfollowed_children(output->family->settings().founder.page);
        locked([&](Lifecycle&) { session.unfollowed.merge(found); });
    });
}

Process process_of(Session& session) {
    return locked([&](Lifecycle&) { return session.process; });
}

void pause_session(Session& session, bool paused) {
    locked([&](Lifecycle& state) {
        if (session.is_open) state.set_paused(session, paused, now());
    });
}

std::optional<Profile> checkpoint_session(Session& session, const EventBudget& budget) {
    std::optional<Profile> profile = locked([&](Lifecycle&) -> std::optional<Profile> {
        if (!session.is_open) return std::nullopt;
        return session.checkpoint(registry().joined(), budget);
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
    return locked([&](Lifecycle&) -> ProfileRef {
        if (!session.is_open && !session.stopped) return result_of(session);
        HostProfile host = session.stopped
                               ? *session.stopped
                               : session.collect(registry().joined(), std::nullopt, false);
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
        error_boundary([&] {
            registry().bring_up_to_date(recorder);
            recorder.finish_calls_ended_elsewhere();
            recorder.drop_all();
            const Ticks time = now();
            for (const auto& session : state.open) session->add_ended_log(recorder, time, false);
        });
        recorder.events.release_pages();
    });
}

bool hand_over(Recorder& old, const std::shared_ptr<Recorder>& fresh) {
    return locked([&](Lifecycle& state) {
        if (state.settings.recording != old.recording) return false;
        registry().bring_up_to_date(old);
        old.finish_calls_ended_elsewhere();
        const Ticks time = now();
        for (const auto& session : state.open)
            error_boundary([&] { session->add_ended_log(old, time, true); });
        fresh->inherit_calls(old);
        registry().replace(old, fresh, time);
        old.events.release_pages();
        return true;
    });
}

}  // namespace scopeline::detail
