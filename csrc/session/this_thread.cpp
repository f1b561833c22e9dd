#include "session/this_thread.hpp"

#include "base/error_boundary.hpp"
#include "base/limits.hpp"
#include "os/clock.hpp"
#include "os/scheduling.hpp"
#include "os/thread.hpp"
#include "recorder/registry.hpp"
#include "session/guards.hpp"

namespace scopeline::detail {
namespace {

// Stands in for a recorder, with its gate stale for good. Never written.
HotState no_recorder;

struct HomeSlot {
    const std::shared_ptr<ThreadHome> home = std::make_shared<ThreadHome>();
};

void on_thread_exit() {
    if (Recorder* recorder = own_recorder()) retire(*recorder);
    scopeline_private_thread = &no_recorder;
}

const std::shared_ptr<ThreadHome>& own_home() {
    return thread_specific<HomeSlot, on_thread_exit>().home;
}

std::string own_name(const Host* host) {
    return host && !host->thread_name.empty() ? host->thread_name : system_thread_name();
}

void point_at_host(const ThreadHome& home) {
    if (!home.recorder) return;
    home.recorder->host = home.host;
    home.recorder->context_word = home.host ? home.host->context_word : &HotState::no_context;
    home.recorder->gate = Gate::stale;
}

// Adopts the registry's settings, joining its recording if that is a new one.
Recorder* refresh() {
    RegisterOutputHooks::for_each([](const OutputHooks& hooks) { hooks.before_refresh(); });
    ThreadHome& home = *own_home();
    Registry& shared = registry();
    std::shared_ptr<Recorder> previous;  // freed outside the lock
    std::unique_lock lock(shared.mutex);
    Settings settings = shared.settings;
    if (settings.recording == 0) return nullptr;

    if (!home.recorder || home.recorder->recording != settings.recording) {
        auto joining = std::make_shared<Recorder>(settings.recording, ++shared.last_serial);
        joining->serial = joining->thread;
        joining->token_salt = token_salt(settings.recording);
        joining->name = own_name(home.host);
        joining->system_id = own_thread_id();
        joining->tree.root().claim = claim_on_thread(
            guard_above_thread(home.host ? home.host->started_under : std::nullopt));
        shared.recorders.push_back(joining);
        scopeline_private_thread = joining.get();
        previous = std::exchange(home.recorder, std::move(joining));
        point_at_host(home);
    }
    Recorder& recorder = *home.recorder;
    recorder.follow(settings.windows);
    recorder.gate = clock_kind() == ClockKind::counter && !settings.nvtx ? Gate::fast : Gate::slow;
    recorder.gpu_by_default = settings.gpu;
    recorder.forwards_nvtx = settings.nvtx;
    recorder.is_sampled = settings.samples;
    recorder.profiler = settings.profiler;
    recorder.open_guards = std::move(settings.guards);
    recorder.covered_claim = UINT64_MAX;
    if (settings.gpu) recorder.begin_detours();
    recorder.context_seen = ~*recorder.context_word;
    lock.unlock();
    if (previous) previous->clear_gpu_scopes();

    recorder.events.resize(std::max(settings.events, limits::least_events));
    recorder.describes = settings.describes;
    recorder.counts_work = settings.counts_work;
    recorder.follows_tensors = settings.follows_tensors;
    recorder.leave_collectors();
    recorder.collectors = std::move(settings.collectors);
    error_boundary([&] { report_calls_ended_elsewhere(recorder); });
    return &recorder;
}

}  // namespace

Recorder* catch_up() {
    Recorder* recorder = scopeline_private_thread->gate == Gate::stale ? refresh() : own_recorder();
    if (!recorder || recorder->same_context()) return recorder;
    recorder->context_seen = *recorder->context_word;
    recorder->plain_thread = nullptr;
    if (Host* host = recorder->host) {
        if (recorder->is_sampled) recorder->places.follow(host->context(), recorder->current);
        host->follow_context();
    } else {
        recorder->switch_task(0, {});
    }
    return recorder;
}

Recorder* own_recorder() {
    HotState* state = scopeline_private_thread;
    return state == &no_recorder ? nullptr : static_cast<Recorder*>(state);
}

Recorder& renew_own_recorder() {
    ThreadHome& home = *own_home();
    const std::shared_ptr<Recorder> old = home.recorder;
    auto fresh = std::make_shared<Recorder>(old->recording, old->thread);
    fresh->inherit_paths(*old);
    if (!hand_over(*old, fresh)) return *old;  // the recording has just ended
    {
        const std::lock_guard lock(registry().mutex);
        scopeline_private_thread = fresh.get();
        home.recorder = fresh;
        point_at_host(home);
    }
    Recorder* current = catch_up();
    return current ? *current : *fresh;
}

void release_own_recorder() {
    if (!own_recorder()) return;
    own_recorder()->clear_gpu_scopes();
    ThreadHome& home = *own_home();
    std::shared_ptr<Recorder> previous;
    const std::lock_guard lock(registry().mutex);
    scopeline_private_thread = &no_recorder;
    previous.swap(home.recorder);
}

std::shared_ptr<ThreadHome> attach_host(Host& host) {
    const std::shared_ptr<ThreadHome>& home = own_home();
    const std::lock_guard lock(registry().mutex);
    home->host = &host;
    point_at_host(*home);
    return home;
}

void detach_host(ThreadHome& home) {
    const std::lock_guard lock(registry().mutex);
    home.host = nullptr;
    point_at_host(home);
}

void abandon_recorder_after_fork() {
    if (!own_recorder()) return;
    new (&own_home()->recorder) std::shared_ptr<Recorder>();
    scopeline_private_thread = &no_recorder;
}

}  // namespace scopeline::detail

__thread scopeline::detail::HotState* scopeline_private_thread = &scopeline::detail::no_recorder;
