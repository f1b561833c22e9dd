#include "call.hpp"

#include <unistd.h>

#include <cstdlib>
#include <cstring>

namespace stand_in {
namespace {

void apply_injections(std::vector<Injection>& injections) {
    Result result = kSuccess;
    for (Injection& injection : injections) {
        if (injection.calls_to_skip-- > 0 || injection.times == 0) continue;
        --injection.times;
        if (injection.sticky) fault_every_context(injection.result);
        result = injection.result;
    }
    require(result == kSuccess, result);
}

}  // namespace

void Call::admit(Needs needs) {
    Function& function = world().functions[name_];
    if (by_profiler()) {
        ++function.calls_by_thread[gettid()];
        wait_if_paused(function.pause);
    }
    check_phase(needs);
    if (by_profiler()) apply_injections(function.injections);
    world().timeline.settle();
}

void Call::wait_if_paused(Pause& pause) {
    if (!pause.armed || pause.calls_to_skip-- > 0) return;
    ++pause.waiting;
    while (pause.armed) yield();
    --pause.waiting;
}

void Call::check_phase(Needs needs) {
    const World& state = world();
    if (state.phase == Phase::kExited) {
        blame("call_after_exit");
        if (by_profiler() && state.options.abort_after_exit) std::abort();
    } else if (thread.told_of_shutdown) {
        blame("call_after_shutdown");
    } else if (state.phase == Phase::kForked) {
        // A profiler that had not attached cannot know of the fork without asking.
        const bool is_probe = needs == Needs::kNothing || !std::strcmp(name_, "cuCtxGetCurrent");
        if (state.profiler_attached || !is_probe) blame("call_after_fork");
    }
    require(state.options.unusable_with != kStubLibrary, kStubLibrary);
    if (needs == Needs::kNothing) return;
    require(!state.options.unusable_with, static_cast<Result>(state.options.unusable_with));
    require(state.phase != Phase::kLoaded && state.phase != Phase::kForked, kNotInitialized);
    require(state.phase == Phase::kInitialized, kDeinitialized);
}

void Call::blame(const char* kind) const {
    if (by_profiler()) log_violation(kind, name_);
}

void Call::reject(const char* kind, Result result) const {
    blame(kind);
    throw Refusal{result};
}

void Call::yield() {
    // Sleeping instead of a condition variable leaves a forked child no waiters to inherit.
    lock_.unlock();
    usleep(50);
    lock_.lock();
    world().timeline.settle();
}

Context& Call::known_context(Context* handle) const {
    require(handle, kInvalidContext);
    if (!world().contexts.count(handle)) reject("unknown_handle", kInvalidContext);
    return *handle;
}

Context& Call::current_context() const {
    Context& context = known_context(thread.current());
    require(context.alive, kContextDestroyed);
    return context;
}

Device& Call::device(int ordinal) const {
    require(ordinal >= 0 && ordinal < world().options.device_count && ordinal < kMaxDevices,
            kInvalidDevice);
    return world().devices[ordinal];
}

Stream& Call::stream(Stream* handle) const {
    if (is_default_stream(handle)) {
        Context& context = current_context();
        const bool per_thread = reinterpret_cast<std::uintptr_t>(handle) == kPerThreadStream;
        Stream*& slot =
            per_thread ? context.per_thread_streams[thread.serial] : context.legacy_stream;
        if (!slot) slot = &create_stream(context, true);
        return *slot;
    }
    if (!world().streams.count(handle)) reject("unknown_handle", kInvalidHandle);
    if (!handle->alive) reject("dead_stream", kInvalidHandle);
    return *handle;
}

Event& Call::event(Event* handle) const {
    if (!world().events.count(handle)) reject("unknown_handle", kInvalidHandle);
    if (!handle->alive) reject("dead_event", kInvalidHandle);
    return *handle;
}

}  // namespace stand_in
