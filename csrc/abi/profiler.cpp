#include "abi/profiler.hpp"

#include "cuda/poller.hpp"
#include "os/termination.hpp"
#include "session/open_sessions.hpp"

namespace scopeline::detail {
namespace {

// With other threads busy, an interpreter takes milliseconds to get its lock back.
template <class Action>
void waiting_if(bool may_be_slow, Wait wait, Action action) {
    may_be_slow ? wait(action) : action();
}

CheckpointWriter* running_writer_of(Session& session) {
    return session.output && locked([&](OpenSessions&) { return session.is_open; })
               ? writer_of(session)
               : nullptr;
}

bool may_wait(const Session& session) {
    return session.output || std::any_of(session.collectors.begin(), session.collectors.end(),
                                         [](const auto& one) { return one->may_wait(); });
}

bool skips_step(const Session& session) {
    return !session.options.schedule.records(session.steps.number);
}

// Under the lock, as a step ends. Returns whether the schedule has yet to be followed.
bool pause_if_due(OpenSessions& state, Session& session, Ticks time) {
    if (skips_step(session) == session.is_paused()) return false;
    if (skips_step(session)) state.set_paused(session, true, time);
    return true;
}

// The children are waited for between two periods, where it is part of no step.
void follow_schedule(Session& session, Wait wait) {
    CheckpointWriter* writer = running_writer_of(session);
    waiting_if(writer && writer->block->has_had_children(), wait, [&] {
        if (writer)
            writer->block->set_paused(locked([&](OpenSessions&) { return skips_step(session); }));
        locked([&](OpenSessions& state) {
            if (session.is_open) state.set_paused(session, skips_step(session), now());
        });
    });
}

}  // namespace

SessionRef start_profiler(Options options, const OutputOptions* output, Wait wait) {
    options.nvtx = options.nvtx && nvtx::tool_is_attached();
    if (!output) return locked([&](OpenSessions& state) { return state.start(options); });
    const SessionRef session = start_with_output(options, *output);
    wait([&] { begin_output(session); });
    return session;
}

void step_profiler(Session& session, std::optional<uint64_t> samples, Wait wait) {
    const bool switches = locked([&](OpenSessions& state) {
        if (!session.is_open) return false;
        const Ticks time = now();
        const bool was_paused = session.is_paused();
        error_boundary([&] { state.end_step(session, samples, time); });
        return pause_if_due(state, session, time) || session.is_paused() != was_paused;
    });
    if (switches) follow_schedule(session, wait);
}

void step_automatically(StepEvent event, const StepReport& report, Wait wait) {
    std::vector<SessionRef> switching;
    locked([&](OpenSessions& state) {
        error_boundary([&] {
            const Ticks time = now();
            const Recorders logs = registry().joined();
            for (const SessionRef& session : state.open) {
                if (!session->steps.are_automatic) continue;
                session->follow(logs, event, report, time);
                // A child has no schedule, and is paused by its parent.
                if (!session->options.schedule.records_all() && pause_if_due(state, *session, time))
                    switching.push_back(session);
            }
        });
    });
    for (const SessionRef& session : switching) follow_schedule(*session, wait);
}

bool has_session_with(bool Options::* option) {
    return locked([&](OpenSessions& state) {
        return any_in(state.open, [&](const SessionRef& one) { return one->options.*option; });
    });
}

ProfileRef read_profiler(Session& session, Read how, ChildFiles* children, Wait wait) {
    const bool is_large = session.options.events > Options().events;
    CheckpointWriter* writer = running_writer_of(session);
    ProfileRef result;
    if (how == Read::snapshot) {
        if (writer && children)
            wait([&] { writer->block->flush(), note_unfollowed_children(session); });
        waiting_if(is_large, wait, [&] { result = snapshot_session(session); });
    } else if (how == Read::reset) {
        waiting_if(is_large || may_wait(session), wait, [&] {
            if (writer) writer->block->reset(), note_unfollowed_children(session);
            result = reset_session(session);
        });
    } else {
        waiting_if(is_large, wait, [&] { stop_session(session); });
        waiting_if(may_wait(session), wait, [&] { result = finish_with_output(session); });
    }
    if (!children || !writer_of(session)) return result;
    wait([&] { *children = writer_of(session)->children(how == Read::reset); });
    if (children->missing == 0) return result;
    auto with_loss = std::make_shared<Profile>(*result);
    count_loss(*with_loss, Loss::unsaved_children, children->missing);
    return with_loss;
}

void forget_earlier_children(Session& session) {
    const CheckpointWriter* writer = writer_of(session);
    if (!writer) return;
    remove_earlier_child_files(*writer->block);
    writer->block->flush();  // so that one that is killed next is not missed
}

SessionRef open_session(uint64_t number) {
    return locked([&](OpenSessions& state) { return state.numbered(number); });
}

void notify(ProcessEvent event) {
    switch (event) {
        case ProcessEvent::spawned_child:
            return locked([](OpenSessions& state) { state.count_unrecorded_child(Loss::spawns); });
        case ProcessEvent::changed_signal_handler:
            return delay_signals_again();
        case ProcessEvent::set_fatal_handler:
            return delay_fatal_handler();
        case ProcessEvent::about_to_leave:
        case ProcessEvent::failed_to_leave:
            return set_outputs_leaving(event == ProcessEvent::about_to_leave);
        case ProcessEvent::ending_as_worker:
        case ProcessEvent::ending:
            return finish_outputs(event == ProcessEvent::ending_as_worker);
        case ProcessEvent::unloading_gpu:
            return cuda::shut_down();
    }
}

}  // namespace scopeline::detail
