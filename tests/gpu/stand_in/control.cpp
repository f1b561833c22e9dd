// What a test uses to steer the simulation and to look inside it.
#include <algorithm>
#include <cstring>

#include "world.hpp"

namespace stand_in {
namespace {

struct NamedOption {
    const char* name;
    std::int64_t Options::* member;
};

constexpr NamedOption kOptions[] = {
    {"device_count", &Options::device_count},
    {"driver_version", &Options::driver_version},
    {"unusable_with", &Options::unusable_with},
    {"instant_private_markers", &Options::instant_private_markers},
    {"instant_idle_markers", &Options::instant_idle_markers},
    {"marker_latency_ns", &Options::marker_latency_ns},
    {"queue_limit", &Options::queue_limit},
    {"allow_synchronize", &Options::allow_synchronize},
    {"require_relaxed_reads", &Options::require_relaxed_reads},
    {"events_need_context", &Options::events_need_context},
    {"elapsed_breaks_capture", &Options::elapsed_breaks_capture},
    {"create_breaks_capture", &Options::create_breaks_capture},
    {"record_breaks_capture", &Options::record_breaks_capture},
    {"elapsed_v2_hides_faults", &Options::elapsed_v2_hides_faults},
    {"reset_changes_id", &Options::reset_changes_id},
    {"abort_after_exit", &Options::abort_after_exit},
    {"exit_linger_ns", &Options::exit_linger_ns},
};

// Work that is already due finishes first, so that a change never reaches into the past.
std::unique_lock<std::mutex> lock_settled() {
    std::unique_lock lock(world().mutex);
    world().timeline.settle();
    return lock;
}

std::size_t copy_out(const std::string& text, char* buffer, std::size_t capacity) {
    std::memcpy(buffer, text.data(), std::min(text.size(), capacity));
    return text.size();
}

// Checked when the application takes over a thread, which is when a leftover would hurt it.
void check_thread_was_left_as_found(Thread& thread) {
    const std::lock_guard lock(world().mutex);
    if (world().phase != Phase::kInitialized || thread.told_of_shutdown) return;
    if (thread.profiler_pushes > 0)
        log_violation("unbalanced_context_stack", "cuCtxPushCurrent_v2");
    if (thread.mode != thread.application_mode) {
        log_violation("capture_mode_not_restored", "cuThreadExchangeStreamCaptureMode");
    }
    thread.profiler_pushes = 0;
    thread.application_mode = thread.mode;
}

}  // namespace

EXPORT void stand_in_act_as_application(bool is_application) {
    Thread& thread = this_thread();
    if (is_application) check_thread_was_left_as_found(thread);
    thread.is_application = is_application;
}

EXPORT bool stand_in_set_option(const char* name, std::int64_t value) {
    const auto lock = lock_settled();
    for (const NamedOption& option : kOptions) {
        if (std::strcmp(option.name, name) != 0) continue;
        world().options.*option.member = value;
        return true;
    }
    return false;
}

EXPORT void stand_in_set_cheap(bool cheap) { cheap_mode = cheap; }

EXPORT void stand_in_set_manual_clock(bool manual) {
    const auto lock = lock_settled();
    world().timeline.set_manual(manual);
}

EXPORT Nanoseconds stand_in_now() {
    const auto lock = lock_settled();
    return world().timeline.now();
}

EXPORT void stand_in_advance(Nanoseconds duration) {
    const auto lock = lock_settled();
    world().timeline.advance(duration);
}

EXPORT void stand_in_jump(int device, Nanoseconds distance) {
    const auto lock = lock_settled();
    world().devices[device].clock.reading_at_origin += distance;
}

EXPORT void stand_in_set_tick(int device, Nanoseconds tick) {
    const auto lock = lock_settled();
    world().devices[device].clock.tick = tick;
}

EXPORT void stand_in_set_drift(int device, double ppm) {
    const auto lock = lock_settled();
    world().devices[device].clock.set_drift(ppm, world().timeline.now());
}

EXPORT void stand_in_inject(const char* function, Result result, std::int64_t nth,
                            std::int64_t times, bool sticky) {
    const auto lock = lock_settled();
    world().functions[function].injections.push_back({nth - 1, times, result, sticky});
}

EXPORT void stand_in_clear_injections() {
    const auto lock = lock_settled();
    for (auto& [name, function] : world().functions) function.injections.clear();
}

EXPORT void stand_in_fault(Context* context, Result fault) {
    const auto lock = lock_settled();
    if (context) {
        context->fault = fault;
    } else {
        fault_every_context(fault);
    }
}

EXPORT void stand_in_shut_down() {
    const auto lock = lock_settled();
    world().phase = Phase::kShutDown;
}

EXPORT void stand_in_pause(const char* function, std::int64_t nth) {
    const auto lock = lock_settled();
    Pause& pause = world().functions[function].pause;
    pause.armed = true;
    pause.calls_to_skip = nth - 1;
}

EXPORT void stand_in_resume(const char* function) {
    const auto lock = lock_settled();
    world().functions[function].pause.armed = false;
}

EXPORT std::int64_t stand_in_paused_calls(const char* function) {
    const auto lock = lock_settled();
    return world().functions[function].pause.waiting;
}

EXPORT std::int64_t stand_in_live_events() {
    const auto lock = lock_settled();
    return world().live_events;
}

EXPORT std::int64_t stand_in_peak_events() {
    const auto lock = lock_settled();
    return world().peak_events;
}

// The two reports are lines of text. Each returns its full size, which may exceed the capacity.
EXPORT std::size_t stand_in_calls(char* buffer, std::size_t capacity) {
    const auto lock = lock_settled();
    std::string text;
    for (const auto& [name, function] : world().functions) {
        for (const auto& [thread, count] : function.calls_by_thread) {
            text += name + ' ' + std::to_string(thread) + ' ' + std::to_string(count) + '\n';
        }
    }
    return copy_out(text, buffer, capacity);
}

EXPORT std::size_t stand_in_violations(char* buffer, std::size_t capacity) {
    const auto lock = lock_settled();
    return copy_out(world().violations, buffer, capacity);
}

}  // namespace stand_in
