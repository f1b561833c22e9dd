#include "streams.hpp"

#include "capture.hpp"

namespace stand_in {
namespace {

WorkPtr last_pending(const Stream& stream) {
    return stream.queue->pending.empty() ? nullptr : stream.queue->pending.back();
}

// The legacy stream and the blocking streams of its context wait for each other.
std::vector<WorkPtr> implicit_prerequisites(const Stream& stream) {
    std::vector<WorkPtr> prerequisites;
    if (!stream.blocking) return prerequisites;
    const Stream* legacy = stream.context->legacy_stream;
    for (const Stream* other : world().streams) {
        const bool ordered = other != &stream && other->context == stream.context &&
                             other->blocking && (&stream == legacy || other == legacy);
        if (ordered && last_pending(*other)) prerequisites.push_back(last_pending(*other));
    }
    return prerequisites;
}

Stream& observable_stream(const Call& call, Stream* handle) {
    Stream& stream = usable_stream(call, handle);
    if (stream.capture) break_capture(call, *stream.capture, kCaptureUnsupported);
    check_unsafe_call(call);
    return stream;
}

}  // namespace

Stream& usable_stream(const Call& call, Stream* handle) {
    Stream& stream = call.stream(handle);
    require_healthy(*stream.context);
    check_legacy_use(call, stream);
    if (stream.capture) require(!stream.capture->invalidated, kCaptureInvalidated);
    return stream;
}

WorkPtr enqueue(Stream& stream, Nanoseconds duration, bool needs_advance) {
    auto work = std::make_shared<Work>();
    work->earliest_start = world().timeline.now();
    work->duration = duration;
    work->prerequisites = implicit_prerequisites(stream);
    world().timeline.submit(stream.queue, work, needs_advance);
    return work;
}

void blame_synchronization(const Call& call) {
    if (!world().options.allow_synchronize) call.blame("synchronized");
}

void wait_for(Call& call, WorkPtr work) {
    Timeline& timeline = world().timeline;
    while (work && !work->done) {
        if (timeline.is_manual()) timeline.advance_to_next_completion();
        if (!work->done) call.yield();
    }
}

EXPORT Result cuStreamCreate(Stream** created, unsigned flags) {
    *created = poison<Stream>();
    return serve(__func__, [&](Call& call) {
        Context& context = call.current_context();
        require_healthy(context);
        if (world().options.create_breaks_capture && call.by_profiler()) check_unsafe_call(call);
        *created = &create_stream(context, !(flags & kStreamNonBlocking));
        (*created)->made_by_profiler = call.by_profiler();
        if (call.by_profiler()) world().profiler_attached = true;
    });
}

EXPORT Result cuStreamDestroy_v2(Stream* handle) {
    return serve(__func__, [&](Call& call) {
        require(!is_default_stream(handle), kInvalidHandle);
        Stream& stream = call.stream(handle);
        if (!stream.made_by_profiler) call.blame("application_only_call");
        require(!stream.capture, kIllegalState);
        stream.alive = false;
    });
}

EXPORT Result cuStreamGetCtx(Stream* handle, Context** context) {
    if (is_cheap()) {
        *context = is_default_stream(handle) ? this_thread().current() : handle->context;
        return *context ? kSuccess : kInvalidContext;
    }
    *context = poison<Context>();
    return serve(__func__, [&](Call& call) {
        const Stream& stream = call.stream(handle);
        require(!stream.is_green || world().options.driver_version >= 13000, kNotSupported);
        *context = stream.context;
    });
}

// A green context is played by a context of its own, which any of its streams stands for.
EXPORT void stand_in_make_green(Stream* handle) { handle->is_green = true; }

EXPORT Result cuStreamGetCtx_v2(Stream* handle, Context** context, Stream** green) {
    return serve(__func__, [&](Call& call) {
        Stream& stream = call.stream(handle);
        *context = stream.is_green ? poison<Context>() : stream.context;
        *green = stream.is_green ? &stream : nullptr;
    });
}

EXPORT Result cuCtxFromGreenCtx(Context** context, Stream* green) {
    return serve(__func__, [&](Call& call) { *context = call.stream(green).context; });
}

EXPORT Result cuStreamGetId(Stream* handle, unsigned long long* id) {
    if (is_cheap()) {
        *id = is_default_stream(handle) ? 0 : handle->id;
        return kSuccess;
    }
    *id = ~0ULL;
    return serve(__func__, [&](Call& call) { *id = call.stream(handle).id; });
}

EXPORT Result cuStreamWaitEvent(Stream* handle, Event* event_handle, unsigned) {
    return serve(__func__, [&](Call& call) {
        Stream& stream = usable_stream(call, handle);
        if (!stream.made_by_profiler) call.blame("application_only_call");
        const Event& event = call.event(event_handle);
        if (event.captured_in) {
            require(!event.captured_in->ended, kInvalidValue);
            stream.capture = event.captured_in;
        } else if (event.marker && !stream.capture) {
            enqueue(stream, 0)->prerequisites.push_back(event.marker);
        }
    });
}

EXPORT Result cuStreamQuery(Stream* handle) {
    return serve(__func__, [&](Call& call) {
        require(!last_pending(observable_stream(call, handle)), kNotReady);
    });
}

EXPORT Result cuStreamSynchronize(Stream* handle) {
    return serve(__func__, [&](Call& call) {
        blame_synchronization(call);
        wait_for(call, enqueue(observable_stream(call, handle), 0));
    });
}

EXPORT Result cuCtxSynchronize() {
    return serve(__func__, [&](Call& call) {
        blame_synchronization(call);
        const Context& context = call.current_context();
        require_healthy(context);
        std::vector<WorkPtr> tails;
        for (const Stream* stream : world().streams) {
            if (stream->context != &context) continue;
            if (stream->capture) break_capture(call, *stream->capture, kCaptureUnsupported);
            tails.push_back(last_pending(*stream));
        }
        for (const WorkPtr& tail : tails) wait_for(call, tail);
    });
}

EXPORT Result stand_in_launch(Stream* handle, Nanoseconds duration) {
    return serve(__func__, [&](Call& call) {
        Stream& stream = usable_stream(call, handle);
        if (stream.capture) {
            stream.capture->nodes.push_back({duration, nullptr});
        } else {
            enqueue(stream, duration);
        }
    });
}

EXPORT Result stand_in_stall(Stream* handle) {
    return serve(__func__, [&](Call& call) { enqueue(call.stream(handle), 0)->stalled = true; });
}

EXPORT Result stand_in_release(Stream* handle) {
    return serve(__func__, [&](Call& call) {
        for (const WorkPtr& work : call.stream(handle).queue->pending) {
            if (work->stalled) work->earliest_start = world().timeline.now();
            work->stalled = false;
        }
    });
}

}  // namespace stand_in
