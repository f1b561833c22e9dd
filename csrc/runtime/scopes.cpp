#include "runtime/scopes.hpp"

#include "runtime/guard_report.hpp"
#include "runtime/harmless.hpp"
#include "runtime/this_thread.hpp"

namespace scopeline::detail {
namespace {

template <class Action>
auto despite_failure(Action action) noexcept {
    return harmlessly(action, [] {
        if (Recorder* recorder = own_recorder()) recorder->count(Loss::untimed);
    });
}

// `owner_in` gives the call's owner once the recording is known.
template <class OwnerIn>
Owner enter_as_guard(const Name& name, const SessionOptions& options, OwnerIn owner_in) {
    SessionRef started;
    Recorder* recorder;
    // Other threads' guards may start and end recordings meanwhile.
    while (!(recorder = synced_recorder())) started = start_guard_session(name, options);
    const Owner owner = owner_in(*recorder);
    const Ticks start = recorder->enter(name, owner, started != nullptr);
    if (started) set_guard_call(*started, owner, start);
    return owner;
}

// A generator that holds a guard open can be finished, or collected, on another thread.
void end_on_other_thread(const Exit& exit, Ticks end) {
    const std::lock_guard lock(registry().mutex);
    for (const auto& other : registry().recorders) {
        if (other.get() == own_recorder() || !end_from_elsewhere(*other, exit, end)) continue;
        other->gate = Gate::stale;
        return;
    }
}

}  // namespace

void enter_scope(const Name& name, Owner owner) noexcept {
    despite_failure([&] {
        Recorder* recorder = synced_recorder();
        if (recorder && !recorder->try_enter(name.id, owner, now)) recorder->enter(name, owner);
    });
}

void enter_guard(const Name& name, Owner owner, const SessionOptions& options) noexcept {
    despite_failure([&] { enter_as_guard(name, options, [&](Recorder&) { return owner; }); });
}

ProfileRef exit_scope(const Exit& exit, Ticks end) noexcept {
    return despite_failure([&]() -> ProfileRef {
        Recorder* recorder = synced_recorder(end);
        if (!recorder) return nullptr;
        Node* node = recorder->current;
        const bool on_top = node->owner == exit.owner && (node->id == exit.id || exit.id == 0);
        if (on_top && recorder->try_exit(node, end)) return nullptr;

        if (const std::optional<Frame> frame = recorder->exit(exit, end))
            return frame->leads ? stop_guard_session(exit, true, end) : nullptr;
        if (exit.kind == Exit::Kind::by_hand) recorder->count(Loss::unmatched);
        if (exit.kind == Exit::Kind::resumable) end_on_other_thread(exit, end);
        return stop_guard_session(exit, false, end);
    });
}

void suspend_call(SuspendedCall& call, Owner owner) noexcept {
    despite_failure([&] {
        Ticks end = now();
        if (Recorder* recorder = synced_recorder(end)) recorder->suspend(call, owner, end);
    });
}

bool resume_call(SuspendedCall& call) noexcept {
    return despite_failure([&] {
        Recorder* recorder = synced_recorder();
        return recorder && recorder->resume(call);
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
    return despite_failure([&]() -> Owner {
        Recorder* recorder = synced_recorder();
        if (!recorder) return 0;
        const Owner token = token_of(id, recorder->token_salt);
        enter_scope({id, {text, length}, Language::native}, token);
        return token;
    });
}

Owner begin_native_guard(const Name& name, const SessionOptions& options) noexcept {
    return despite_failure([&] {
        return enter_as_guard(name, options, [&](Recorder& recorder) {
            return token_of(name.id, recorder.token_salt);
        });
    });
}

void end_native_slowly(Owner token, Ticks end) noexcept {
    if (token == 0) return;
    despite_failure([&] {
        if (!end) end = now();
        const Recorder* recorder = synced_recorder(end);
        if (!recorder || token_of(token >> 16, recorder->token_salt) != token) return;
        if (const ProfileRef profile = exit_scope({0, token, Exit::Kind::by_hand}, end))
            print_guard_report(*profile);
    });
}

}  // namespace scopeline::detail
