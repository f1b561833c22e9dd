#include "capture.hpp"

#include "streams.hpp"

namespace stand_in {

void break_capture(const Call& call, Capture& capture, Result result) {
    capture.invalidated = true;
    call.reject("broke_capture", result);
}

void check_unsafe_call(const Call& call) {
    if (call.thread.mode == kRelaxed) return;
    bool broke_any = false;
    for (Capture* capture : world().open_captures) {
        const bool forbids = capture->thread == call.thread.serial
                                 ? capture->mode != kRelaxed
                                 : capture->mode == kGlobal && call.thread.mode == kGlobal;
        if (forbids) capture->invalidated = broke_any = true;
    }
    if (broke_any) call.reject("broke_capture", kCaptureUnsupported);
}

Capture* capture_behind_legacy(const Stream& stream) {
    if (&stream != stream.context->legacy_stream) return nullptr;
    for (const Stream* other : world().streams) {
        if (other->capture && other->blocking && other->context == stream.context) {
            return other->capture;
        }
    }
    return nullptr;
}

void check_legacy_use(const Call& call, const Stream& stream) {
    if (Capture* capture = capture_behind_legacy(stream)) {
        break_capture(call, *capture, kCaptureImplicit);
    }
}

EXPORT Result cuThreadExchangeStreamCaptureMode(CaptureMode* mode) {
    const auto exchange = [mode](Thread& thread) {
        std::swap(*mode, thread.mode);
        if (thread.is_application) thread.application_mode = thread.mode;
    };
    if (is_cheap()) {
        exchange(this_thread());
        return kSuccess;
    }
    return serve(__func__, [&](Call& call) {
        require(*mode >= kGlobal && *mode <= kRelaxed, kInvalidValue);
        exchange(call.thread);
    });
}

EXPORT Result cuStreamIsCapturing(Stream* handle, CaptureStatus* status) {
    // Also the poison: it is the value that misleads a caller who ignores the result.
    *status = kNotCapturing;
    if (is_cheap()) return kSuccess;
    return serve(__func__, [&](Call& call) {
        const Stream& stream = call.stream(handle);
        require_healthy(*stream.context);
        require(!capture_behind_legacy(stream), kCaptureImplicit);
        if (stream.capture) *status = stream.capture->invalidated ? kInvalidated : kCapturing;
    });
}

EXPORT Result cuStreamBeginCapture_v2(Stream* handle, CaptureMode mode) {
    return serve(__func__, [&](Call& call) {
        call.blame("application_only_call");
        Stream& stream = call.stream(handle);
        require(&stream != stream.context->legacy_stream, kCaptureUnsupported);
        require(!stream.capture, kIllegalState);
        stream.capture = new Capture;
        stream.capture->mode = mode;
        stream.capture->thread = call.thread.serial;
        stream.capture->origin = &stream;
        world().open_captures.insert(stream.capture);
    });
}

EXPORT Result cuStreamEndCapture(Stream* handle, Capture** graph) {
    *graph = nullptr;
    return serve(__func__, [&](Call& call) {
        call.blame("application_only_call");
        Stream& origin = call.stream(handle);
        Capture* capture = origin.capture;
        require(capture, kIllegalState);
        require(capture->origin == &origin, kCaptureUnmatched);
        require(capture->mode == kRelaxed || capture->thread == call.thread.serial,
                kCaptureWrongThread);
        for (Stream* stream : world().streams) {
            if (stream->capture == capture) stream->capture = nullptr;
        }
        capture->ended = true;
        world().open_captures.erase(capture);
        require(!capture->invalidated, kCaptureInvalidated);
        world().graphs.insert(capture);
        *graph = capture;
    });
}

EXPORT Result cuGraphInstantiateWithFlags(Capture** executable, Capture* graph,
                                          unsigned long long) {
    return serve(__func__, [&](Call& call) {
        call.blame("application_only_call");
        require(world().graphs.count(graph), kInvalidValue);
        *executable = graph;
    });
}

EXPORT Result cuGraphLaunch(Capture* graph, Stream* handle) {
    return serve(__func__, [&](Call& call) {
        call.blame("application_only_call");
        require(world().graphs.count(graph), kInvalidValue);
        Stream& stream = usable_stream(call, handle);
        require(!stream.capture, kCaptureUnsupported);
        for (const GraphNode& node : graph->nodes) {
            WorkPtr work = enqueue(stream, node.duration);
            if (node.recorded_event) {
                node.recorded_event->marker = work;
                node.recorded_event->captured_in = nullptr;
            }
        }
    });
}

}  // namespace stand_in
