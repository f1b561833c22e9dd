#include "session/open_sessions.hpp"

#include <algorithm>

#include "base/error_boundary.hpp"
#include "os/fork.hpp"
#include "scopeline/scopeline.h"
#include "session/invitations.hpp"
#include "session/scope_cost.hpp"
#include "session/this_thread.hpp"

uint64_t scopeline_detail_recording = 0;
const uint64_t* scopeline_detail_may_record = &scopeline_detail_recording;

namespace scopeline::detail {
namespace {

void before_fork() {
    open_sessions().mutex.lock();
    error_boundary(own_membership);
    registry().mutex.lock();
}

void after_fork_in_parent() {
    registry().mutex.unlock();
    open_sessions().count_unrecorded_child(Loss::forks);
    open_sessions().mutex.unlock();
}

// Stops every session, and starts anew those that follow children. The other threads are gone,
// perhaps in the middle of an update, so their logs are only leaked.
void after_fork_in_child() {
    OpenSessions& state = open_sessions();
    new (&registry().recorders) Recorders();
    abandon_recorder_after_fork();
    registry().mutex.unlock();
    ResetAfterFork::for_each([](const ForkReset& reset) { reset.run(); });
    for (const auto& session : state.open) {
        session->is_open = false;
        session->inherited = true;
        session->failure = "This recording belongs to the parent process: a fork stops it here.";
    }
    const std::vector<SessionRef> inherited = std::exchange(state.open, {});
    state.publish();
    error_boundary([&] {
        Options options;
        for (const auto& session : inherited)
            if (auto output =
                    session->output ? session->output->continue_after_fork(options) : nullptr)
                state.start(options, std::move(output));
    });
    state.mutex.unlock();
}

}  // namespace

void OpenSessions::publish() noexcept {
    settings = {settings.recording};
    for (const auto& session : open) {
        settings.events = std::max(settings.events, session->options.events);
        if (session->guard) error_boundary([&] { settings.guards.push_back(session->number); });
        if (!session->guard && !session->options.background && !settings.profiler)
            settings.profiler = session->number;
        if (session->is_paused()) continue;
        settings.gpu = settings.gpu || session->options.gpu;
        settings.nvtx = settings.nvtx || session->options.nvtx;
        settings.samples = settings.samples || session->options.automatic;
        settings.describes =
            settings.describes || session->options.shapes || session->options.memory;
        settings.counts_work = settings.counts_work || session->options.flops;
        settings.follows_tensors = settings.follows_tensors || session->options.memory;
        error_boundary([&] {
            settings.windows.push_back(session->window());
            for (const auto& collector : session->collectors)
                settings.collectors.push_back(collector);
        });
    }
    if (open.empty()) settings = {};
    registry().publish(std::move(settings));  // which leaves the numbers
    const uint64_t number = settings.recording;
    __atomic_store_n(&scopeline_detail_recording, number, __ATOMIC_RELAXED);
    const uint64_t* invited = number == 0 ? invitations_word() : nullptr;
    __atomic_store_n(&scopeline_detail_may_record, invited ? invited : &scopeline_detail_recording,
                     __ATOMIC_RELAXED);
}

SessionRef OpenSessions::foreground() const {
    for (const auto& session : open)
        if (!session->options.background) return session;
    return nullptr;
}

SessionRef OpenSessions::numbered(uint64_t number) const {
    for (const auto& session : open)
        if (session->number == number) return session;
    return nullptr;
}

void OpenSessions::set_paused(Session& session, bool paused, Ticks time) {
    if (paused == session.is_paused()) return;
    error_boundary(
        [&] { paused ? session.pause(registry().joined(), time) : session.resume(time); });
    publish();
}

SessionRef OpenSessions::start(const Options& options, std::shared_ptr<Output> output,
                               std::optional<std::string> guard) {
    measure_native_costs();
    auto session = std::make_shared<Session>(++last_number, options, std::move(output));
    open.reserve(open.size() + 1);
    if (guard) {
        std::vector<uint64_t> others;
        for (const auto& other : open)
            if (other->guard) {
                others.push_back(other->number);
                other->has_met_other_guards = session->has_met_other_guards = true;
            }
        session->become_guards(std::move(*guard), std::move(others));
    }
    session->begin(now());
    if (open.empty()) {
        settings.recording = session->number;
    } else {
        const SessionRef older = foreground();
        if (!options.background)
            session->foreground_start = older ? older->foreground_start : session->start();
    }
    if (!options.schedule.records(0)) session->pause({}, session->start());
    open.push_back(session);
    publish();
    return session;
}

void OpenSessions::stop(Session& session, std::optional<Ticks> end) {
    if (!session.is_open) return;
    for (const auto& collector : session.collectors) error_boundary([&] { collector->settle(); });
    const Recorders logs = error_boundary([] { return registry().joined(); });
    open.erase(std::find_if(open.begin(), open.end(),
                            [&](const auto& other) { return other.get() == &session; }));
    session.is_open = false;

    // A window reads first: the buffers may shrink without it.
    const bool last = open.empty();
    if (last) publish();
    if (last && !end) end = now();
    for (const auto& collector : session.collectors) error_boundary([&] { collector->stop(); });
    error_boundary([&] { session.stopped = session.collect(logs, end, last); });
    if (!last) return publish();
    for (const auto& log : logs) log->events.release_pages();
    release_own_recorder();
}

void OpenSessions::end_step(Session& leader, std::optional<uint64_t> samples, Ticks time) {
    const Recorders logs = registry().joined();
    const StepReport report{samples};
    const bool was_paused = leader.is_paused();
    leader.leave_steps_to_program(logs, time);
    if (leader.is_paused() != was_paused) publish();
    leader.end_step(logs, report, time);
    for (const auto& session : open) {
        if (!session->options.background) continue;
        const auto leads_it = [&](const auto& one) { return one->number == session->steps_with; };
        if (session->steps_with == leader.number) {
            session->end_step(logs, report, time);
        } else if (std::none_of(open.begin(), open.end(), leads_it)) {
            session->steps_with = leader.number;
            session->leave_steps_to_program(logs, time);
            session->begin_step(logs, std::max(session->steps.number + 1, leader.steps.number),
                                time);
        }
    }
}

void OpenSessions::count_unrecorded_child(Loss how) {
    for (const auto& session : open) session->losses[size_t(how)] += !session->output;
}

OpenSessions& open_sessions() {
    static auto* const instance = [] {
        registry();  // here, since no handler of a fork can fail
        auto* created = new OpenSessions;
        on_fork(before_fork, after_fork_in_parent, after_fork_in_child);
        return created;
    }();
    return *instance;
}

}  // namespace scopeline::detail
