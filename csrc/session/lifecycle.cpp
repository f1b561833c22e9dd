#include "session/lifecycle.hpp"

#include "base/error_boundary.hpp"
#include "session/open_sessions.hpp"

namespace scopeline::detail {
namespace {

ProfileRef result_of(Session& session) {
    if (session.result) return session.result;
    Profile empty;
    empty.warnings.emplace_back(session.failure);
    return session.result = std::make_shared<Profile>(std::move(empty));
}

HistoryRef history_of(const ThreadLog& log) noexcept {
    return error_boundary([&]() -> HistoryRef {
        return std::make_shared<SpanHistory>(SpanHistory::of(log, log.born));
    });
}

}  // namespace

ProfileRef reset_session(Session& session) {
    if (locked([&](OpenSessions&) { return session.is_open; }))
        for (const auto& collector : session.collectors) collector->catch_up();
    return locked([&](OpenSessions& state) -> ProfileRef {
        if (!session.is_open) return std::make_shared<Profile>();
        const Ticks time = now();
        Session::Ended ended = session.begin_reset(time);
        state.publish();
        return std::make_shared<Profile>(
            session.finish_reset(registry().joined(), std::move(ended), time));
    });
}

void stop_session(Session& session) {
    locked([&](OpenSessions& state) { state.stop(session, std::nullopt); });
}

ProfileRef finish_session(Session& session) {
    if (!locked([&](OpenSessions&) { return session.inherited; }))
        for (const auto& collector : session.collectors) collector->finish();
    return locked([&](OpenSessions&) {
        if (std::optional<Snapshot> whole = std::exchange(session.stopped, std::nullopt))
            error_boundary([&] {
                whole->is_final = true;
                session.result = std::make_shared<Profile>(session.complete(std::move(*whole)));
                session.release_memory();
            });
        return result_of(session);
    });
}

void pause_session(Session& session, bool paused) {
    locked([&](OpenSessions& state) {
        if (session.is_open) state.set_paused(session, paused, now());
    });
}

std::optional<Profile> checkpoint_session(Session& session, const EventBudget& budget) {
    std::optional<Profile> profile = locked([&](OpenSessions&) -> std::optional<Profile> {
        if (!session.is_open) return std::nullopt;
        return session.checkpoint(registry().joined(), budget);
    });
    if (!profile) return profile;
    const std::vector<StepSeries>& steps = profile->step_series;
    keep_latest_events(*profile, steps.empty() ? std::vector<SlowStep>() : steps[0].slowest,
                       budget);
    return profile;
}

ProfileRef snapshot_session(Session& session, size_t most_events) {
    return locked([&](OpenSessions&) -> ProfileRef {
        if (!session.is_open && !session.stopped) return result_of(session);
        return std::make_shared<Profile>(session.complete(
            session.stopped
                ? *session.stopped
                : session.collect(registry().joined(), std::nullopt, false, most_events)));
    });
}

void retire(Recorder& recorder) {
    locked([&](OpenSessions& state) {
        if (!registry().remove(recorder, recorder.shares_calls ? history_of(recorder) : nullptr))
            return;
        error_boundary([&] {
            registry().bring_up_to_date(recorder);
            recorder.finish_calls_ended_elsewhere();
            recorder.drop_all();
            const Ticks time = now();
            for (const auto& session : state.open) session->add_ended_log(recorder, time, false);
        });
        recorder.leave_collectors();
        recorder.events.release_pages();
    });
}

bool hand_over(Recorder& old, const std::shared_ptr<Recorder>& fresh) {
    return locked([&](OpenSessions& state) {
        if (state.settings.recording != old.recording) return false;
        registry().bring_up_to_date(old);
        old.finish_calls_ended_elsewhere();
        const Ticks time = now();
        for (const auto& session : state.open)
            error_boundary([&] { session->add_ended_log(old, time, true); });
        fresh->inherit_calls(old);
        registry().replace(old, history_of(old), fresh, time);
        old.leave_collectors();
        old.events.release_pages();
        return true;
    });
}

}  // namespace scopeline::detail
