#include "session/lifecycle_state.hpp"

#include <algorithm>

#include "base/error_boundary.hpp"
#include "scopeline/scopeline.h"
#include "session/forks.hpp"
#include "session/scope_cost.hpp"
#include "session/this_thread.hpp"

uint64_t scopeline_detail_recording = 0;
const uint64_t* scopeline_detail_may_record = &scopeline_detail_recording;

namespace scopeline::detail {

void Lifecycle::publish() noexcept {
    settings = {settings.recording};
    for (const auto& session : open) {
        settings.events = std::max(settings.events, session->options.events);
        if (session->is_paused()) continue;
        settings.gpu = settings.gpu || session->options.gpu;
        settings.nvtx = settings.nvtx || session->options.nvtx;
        error_boundary([&] {
            if (session->operators) settings.operator_tables.push_back(session->operators);
            settings.windows.push_back(session->window());
        });
    }
    if (open.empty()) settings = {};
    registry().publish(std::move(settings));  // which leaves the numbers
    const SessionRef oldest = foreground();
    const uint64_t number = oldest ? oldest->number : open.empty() ? 0 : only_in_background;
    __atomic_store_n(&scopeline_detail_recording, number, __ATOMIC_RELAXED);
    const uint64_t* invited = number == 0 ? invitations_word() : nullptr;
    __atomic_store_n(&scopeline_detail_may_record, invited ? invited : &scopeline_detail_recording,
                     __ATOMIC_RELAXED);
}

SessionRef Lifecycle::foreground() const {
    for (const auto& session : open)
        if (!session->options.background) return session;
    return nullptr;
}

void Lifecycle::set_paused(Session& session, bool paused, Ticks time) {
    if (paused == session.is_paused()) return;
    error_boundary(
        [&] { paused ? session.pause(registry().joined(), time) : session.resume(time); });
    publish();
}

SessionRef Lifecycle::start(const SessionOptions& options) {
    measure_native_costs();
    auto session = std::make_shared<Session>(++last_number, options);
    open.reserve(open.size() + 1);
    session->restart(now());
    if (open.empty()) {
        settings.recording = session->number;
    } else {
        const SessionRef older = foreground();
        if (!options.background)
            session->foreground_start = older ? older->foreground_start : session->start();
    }
    if (!options.schedule.records(0)) session->pause({}, session->start());
    cuda::subscribe(session->gpu);
    open.push_back(session);
    publish();
    return session;
}

void Lifecycle::stop(Session& session, std::optional<Ticks> end) {
    if (!session.is_open) return;
    const Recorders logs = error_boundary([] { return registry().joined(); });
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
    error_boundary([&] { session.stopped = session.collect(logs, end, last); });
    if (!last) return publish();
    for (const auto& log : logs) log->events.release_pages();
    release_own_recorder();
}

void Lifecycle::end_step(Session& leader, std::optional<uint64_t> samples, Ticks time) {
    const Recorders logs = registry().joined();
    leader.end_step(logs, samples, time);
    for (const auto& session : open) {
        if (!session->options.background) continue;
        const auto leads_it = [&](const auto& one) { return one->number == session->steps_with; };
        if (session->steps_with == leader.number) {
            session->end_step(logs, samples, time);
        } else if (std::none_of(open.begin(), open.end(), leads_it)) {
            session->steps_with = leader.number;
            session->begin_step(logs, leader.steps.number, time);
        }
    }
}

void Lifecycle::count_unrecorded_child(Loss how) {
    for (const auto& session : open) session->losses[size_t(how)] += !session->options.output;
}

void Lifecycle::forget_guard() {
    guard_session = nullptr;
    guard_owner = 0;
    guard_id = 0;
}

Lifecycle& lifecycle() {
    static auto* const instance = [] {
        registry();  // here, since no handler of a fork can fail
        auto* created = new Lifecycle;
        handle_forks();
        return created;
    }();
    return *instance;
}

}  // namespace scopeline::detail
