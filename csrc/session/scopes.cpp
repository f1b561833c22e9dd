#include "session/scopes.hpp"

#include "base/error_boundary.hpp"
#include "cuda/driver.hpp"
#include "os/thread.hpp"
#include "scopeline/scopeline.h"
#include "session/errands.hpp"
#include "session/guard_report.hpp"
#include "session/guards.hpp"
#include "session/this_thread.hpp"

namespace scopeline::detail {
namespace {

void wake_sleeping_outputs() {
    RegisterOutputHooks::for_each([](const OutputHooks& hooks) { hooks.before_new_path(); });
}

Recorder& with_room_for(Recorder& recorder, const Name& name) {
    // Every Python collects garbage, so that is no reason to give it a file.
    if (recorder.recording != 0 && name.category != collection_category) wake_sleeping_outputs();
    return recorder.is_outgrown_by(name) ? renew_own_recorder() : recorder;
}

void enter_in(Recorder& recorder, const Name& name, Owner owner, Target& target) {
    if (recorder.try_enter_quickly(name, owner, target)) return;
    const bool was_current = recorder.gate != Gate::stale;
    Recorder* roomy = &with_room_for(recorder, name);
    // This very scope may have shown the process to be a rank, with a GPU of its own.
    if (was_current && roomy->gate == Gate::stale) roomy = synced_recorder();
    if (roomy) roomy->enter(name, owner, std::move(target));
}

// `owner_in` gives the call's owner once the recording is known.
template <class OwnerIn>
Owner enter_as_guard(Name name, Target& target, OwnerIn owner_in) {
    Options options;
    options.gpu = target.device == Device::cuda;
    GuardStart started;
    try {
        Recorder* recorder;
        // Other threads may start and end recordings meanwhile.
        while (!(recorder = synced_recorder()) ||
               !(started.session || started.is_past_limit || recorder->find_cover())) {
            if (recorder) wake_sleeping_outputs();  // not in the guard's time
            started = start_guard_session(name, options);
        }
        const Owner owner = owner_in(*recorder);
        if (!started.session && !started.is_past_limit)
            return enter_in(*recorder, name, owner, target), owner;

        name.guard = started.session ? started.session->number : guard_without_session;
        recorder = &with_room_for(*recorder, name);
        if (started.session) note_guard_call(*started.session, *recorder, name, owner);
        const Ticks start = recorder->enter(name, owner, std::move(target));
        started.session ? note_guard_start(*started.session, start) : recorder->count(Loss::guards);
        recorder->cover = name.guard;
        recorder->covered_claim = claim_on_scopes(name.guard);
        return owner;
    } catch (const std::bad_alloc&) {
        // No exit would.
        if (started.session)
            stop_guard_session(started.session->number, now()), finish_session(*started.session);
        throw;
    }
}

// A generator that holds a guard open can be finished, or collected, on another thread.
// An ExitStack's exit could be of any of its guard's calls. If all are known, the oldest ends.
// Returns nothing if no call was found, and else the session that it leads, or 0.
std::optional<uint64_t> end_on_other_thread(const Exit& exit, Ticks end) {
    const std::lock_guard lock(registry().mutex);
    std::pair<Recorder*, Node*> oldest{};
    int64_t found = 0;
    for (const auto& other : registry().recorders) {
        if (other.get() == own_recorder()) continue;
        const std::vector<Node*> calls = calls_open_elsewhere(*other, exit);
        found += int64_t(calls.size());
        if (!calls.empty() && (!oldest.first || is_before(calls[0]->start, oldest.second->start)))
            oldest = {other.get(), calls[0]};
    }
    if (found == 0 || (!exit.may_be_elsewhere() && found != exit.open_calls)) return std::nullopt;
    end_from_elsewhere(*oldest.second, end);
    oldest.first->gate = Gate::stale;
    return oldest.second->as_name().guard;
}

SessionRef exit_in(Recorder& recorder, const Exit& exit, Ticks end) {
    if (recorder.try_exit_quickly(exit, end)) return nullptr;
    std::optional<Frame> frame = recorder.exit(exit, end);
    if (!frame) frame = exit_stranded(recorder, exit, end);
    if (frame) {
        report_ended_call(recorder, *frame, end);
        return frame->leads ? stop_guard_session(frame->leads, end) : nullptr;
    }
    Exit foreign = exit;
    if (exit.guard_is_this_threads) foreign.is_only_call = false;
    if (foreign.may_be_elsewhere() || exit.owner == exit_stack_owner)
        if (const std::optional<uint64_t> guard = end_on_other_thread(foreign, end))
            return *guard ? stop_guard_session(*guard, end) : nullptr;
    if (exit.kind == Exit::Kind::by_hand) recorder.count(Loss::unmatched);
    return stop_guard_session(foreign, end);
}

}  // namespace

bool needs_stream(Device declared) noexcept {
    const bool recording = scopeline_private_thread->gate != Gate::stale;
    const bool on_gpu =
        recording ? own_recorder()->needs_stream(declared) : declared == Device::cuda;
    // Asking a framework before then could make it initialise CUDA.
    return on_gpu && error_boundary(cuda::is_ready);
}

void enter_scope(const Name& name, Owner owner, Target&& target, bool is_guard) noexcept {
    despite_failure([&] {
        if (is_guard)
            enter_as_guard(name, target, [&](Recorder&) { return owner; });
        else if (Recorder* recorder = synced_recorder())
            enter_in(*recorder, name, owner, target);
    });
}

SessionRef exit_scope(const Exit& exit, Ticks end) noexcept {
    return despite_failure([&] {
        Recorder* recorder = recorder_for_exit();
        return recorder ? exit_in(*recorder, exit, end) : nullptr;
    });
}

void suspend_call(SuspendedCall& call, Owner owner) noexcept {
    despite_failure([&] {
        const Ticks end = now();
        if (Recorder* recorder = recorder_for_exit()) recorder->suspend(call, owner, end);
    });
}

bool resume_call(SuspendedCall& call, const Target& current) noexcept {
    return despite_failure([&] {
        Recorder* recorder = synced_recorder();
        return recorder && recorder->resume(call, current, now());
    });
}

void leave_out(int64_t ticks) noexcept {
    error_boundary([&] {
        if (Recorder* recorder = ticks > 0 ? synced_recorder() : nullptr)
            recorder->leave_out(Ticks(ticks));
    });
}

bool sync_thread() noexcept {
    return despite_failure([] { return synced_recorder() != nullptr; });
}

void switch_task(TaskKey task, Place creator) noexcept {
    despite_failure([&] { own_recorder()->switch_task(task, creator); });
}

void drop_task(TaskKey task) noexcept {
    despite_failure([&] { own_recorder()->drop_task(task); });
}

Owner begin_native_slowly(uint64_t id, const char* text, size_t length) noexcept {
    return begin_native_with({id, {text, length}, Language::native}, {}, false);
}

Owner begin_native_with(const Name& name, Target&& target, bool is_guard) noexcept {
    const auto token_in = [&](Recorder& recorder) {
        return token_of(name.id, recorder.token_salt);
    };
    return despite_failure([&]() -> Owner {
        if (is_guard) return enter_as_guard(name, target, token_in);
        Recorder* recorder = synced_recorder();
        if (!recorder) return 0;
        const Owner token = token_in(*recorder);
        enter_in(*recorder, name, token, target);
        return token;
    });
}

void end_native_slowly(Owner token, Ticks end) noexcept {
    if (token == 0) return;
    HotState& state = *scopeline_private_thread;
    if (end && state.try_exit_linked(state.current, token, end)) return;
    despite_failure([&] {
        if (!end) end = now();
        Recorder* recorder = recorder_for_exit();
        if (!recorder || token_of(token >> 16, recorder->token_salt) != token) return;
        if (const SessionRef session = exit_in(*recorder, {0, token, Exit::Kind::by_hand}, end))
            uncancellably([&] { print_guard_report(*finish_session(*session)); });
    });
}

}  // namespace scopeline::detail
