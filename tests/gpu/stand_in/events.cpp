// Creating, recording and reading events.
#include <algorithm>

#include "capture.hpp"
#include "streams.hpp"

namespace stand_in {
namespace {

constexpr float kPoisonMilliseconds = -1e9F;
constexpr float kCheapMilliseconds = 0.001F;

void check_context(const Call& call) {
    if (world().options.events_need_context) call.current_context();
}

bool is_pending(const Event& event) { return event.marker && !event.marker->done; }

void blame_early_reuse(const Call& call, const Event& event) {
    if (event.owned_by_graph) {
        call.blame("reused_graph_event");
    } else if (is_pending(event)) {
        call.blame("rerecorded_pending_event");
    } else if (event.marker && !event.seen_complete) {
        call.blame("rerecorded_unread_event");
    }
}

void wait_for_room(Call& call, Stream* handle) {
    const auto queue = call.stream(handle).queue;
    const std::int64_t& limit = world().options.queue_limit;
    while (limit && static_cast<std::int64_t>(queue->pending.size()) >= limit) call.yield();
}

WorkPtr enqueue_marker(Stream& stream) {
    const Options& options = world().options;
    const bool instant = options.instant_idle_markers ||
                         (options.instant_private_markers && stream.made_by_profiler);
    WorkPtr marker = enqueue(stream, 0, !instant);
    marker->earliest_start += options.marker_latency_ns;
    return marker;
}

void place(Call& call, Event* event_handle, Stream* stream_handle, unsigned flags) {
    wait_for_room(call, stream_handle);
    Event& event = call.event(event_handle);
    Stream& stream = usable_stream(call, stream_handle);
    check_context(call);
    require(event.context == stream.context, kInvalidHandle);
    const bool external = flags & kRecordExternal;
    require(stream.capture || !external, kIllegalState);
    if (!stream.capture && world().options.record_breaks_capture) check_unsafe_call(call);
    blame_early_reuse(call, event);

    event.seen_complete = event.last_record_failed = false;
    event.captured_in = stream.capture;
    event.marker = stream.capture ? nullptr : enqueue_marker(stream);
    if (external) {
        stream.capture->nodes.push_back({0, &event});
        event.owned_by_graph = true;
    } else if (stream.capture) {
        call.blame("recorded_in_capture");
    }
}

Result record(const char* name, Event* event, Stream* stream, unsigned flags) {
    if (is_cheap()) return kSuccess;
    const Result result = serve(name, [&](Call& call) { place(call, event, stream, flags); });
    if (result != kSuccess) {
        const std::lock_guard lock(world().mutex);
        if (world().events.count(event)) event->last_record_failed = true;
    }
    return result;
}

Event& readable_event(const Call& call, Event* handle) {
    Event& event = call.event(handle);
    if (Capture* capture = event.captured_in) {
        if (!capture->ended) break_capture(call, *capture, kCapturedEvent);
        throw Refusal{kInvalidValue};
    }
    return event;
}

void check_read(const Call& call, bool can_break_capture) {
    if (can_break_capture) check_unsafe_call(call);
    if (world().options.require_relaxed_reads && call.thread.mode != kRelaxed) {
        call.blame("read_without_relaxed_mode");
    }
}

Result elapsed(const char* name, float* milliseconds, Event* from, Event* to, bool is_v2) {
    *milliseconds = is_cheap() ? kCheapMilliseconds : kPoisonMilliseconds;
    if (is_cheap()) return kSuccess;
    return serve(name, [&](Call& call) {
        const Options& options = world().options;
        Event& start = readable_event(call, from);
        Event& end = readable_event(call, to);
        check_context(call);
        check_read(call, options.elapsed_breaks_capture);
        if (!is_v2 || !options.elapsed_v2_hides_faults) require_healthy(*start.context);
        require(start.context == end.context, kInvalidHandle);
        require(start.timed && end.timed && start.marker && end.marker, kInvalidHandle);
        require(!is_pending(start) && !is_pending(end), kNotReady);
        if (start.last_record_failed || end.last_record_failed) call.blame("read_stale_time");
        start.seen_complete = end.seen_complete = true;
        *milliseconds = static_cast<float>((end.marker->timestamp - start.marker->timestamp) / 1e6);
    });
}

}  // namespace

EXPORT Result cuEventCreate(Event** created, unsigned flags) {
    *created = poison<Event>();
    return serve(__func__, [&](Call& call) {
        World& state = world();
        Context& context = call.current_context();
        require_healthy(context);
        require(!(flags & kEventInterprocess) || (flags & kEventWithoutTiming), kInvalidValue);
        if (state.options.create_breaks_capture && call.by_profiler()) check_unsafe_call(call);
        Event& event = **state.events.insert(new Event).first;
        event.context = &context;
        event.timed = !(flags & kEventWithoutTiming);
        event.made_by_profiler = call.by_profiler();
        if (event.made_by_profiler) {
            state.profiler_attached = true;
            state.peak_events = std::max(state.peak_events, ++state.live_events);
        }
        *created = &event;
    });
}

EXPORT Result cuEventDestroy_v2(Event* handle) {
    return serve(__func__, [&](Call& call) {
        Event& event = call.event(handle);
        check_context(call);
        require_healthy(*event.context);
        if (world().options.create_breaks_capture && call.by_profiler()) check_unsafe_call(call);
        if (event.owned_by_graph) call.blame("reused_graph_event");
        destroy_event(event);
    });
}

EXPORT Result cuEventRecord(Event* event, Stream* stream) {
    return record(__func__, event, stream, 0);
}

EXPORT Result cuEventRecordWithFlags(Event* event, Stream* stream, unsigned flags) {
    return record(__func__, event, stream, flags);
}

EXPORT Result cuEventQuery(Event* handle) {
    if (is_cheap()) return kSuccess;
    // The usual answer of a poll, so it avoids the cost of an exception.
    bool pending = false;
    const Result result = serve(__func__, [&](Call& call) {
        Event& event = readable_event(call, handle);
        check_context(call);
        check_read(call, true);
        require_healthy(*event.context);
        pending = is_pending(event);
        if (!pending) event.seen_complete = true;
    });
    return pending ? kNotReady : result;
}

EXPORT Result cuEventSynchronize(Event* handle) {
    return serve(__func__, [&](Call& call) {
        blame_synchronization(call);
        Event& event = readable_event(call, handle);
        check_read(call, true);
        require_healthy(*event.context);
        wait_for(call, event.marker);
        event.seen_complete = true;
    });
}

EXPORT Result cuEventElapsedTime(float* milliseconds, Event* start, Event* end) {
    return elapsed(__func__, milliseconds, start, end, false);
}

EXPORT Result cuEventElapsedTime_v2(float* milliseconds, Event* start, Event* end) {
    return elapsed(__func__, milliseconds, start, end, true);
}

}  // namespace stand_in
