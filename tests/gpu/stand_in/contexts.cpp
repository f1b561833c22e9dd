// Devices, contexts and each thread's context stack.
#include "call.hpp"

namespace stand_in {
namespace {

void activate(Context& context) {
    const bool keeps_id = context.primary && context.id && !world().options.reset_changes_id;
    if (!keeps_id) context.id = ++world().last_id;
    context.alive = true;
    context.fault = kSuccess;
}

void tear_down(Context& context) {
    context.alive = false;
    context.legacy_stream = nullptr;
    context.per_thread_streams.clear();
    for (Event* event : world().events) {
        if (event->alive && event->context == &context) destroy_event(*event);
    }
    for (Stream* stream : world().streams) {
        if (stream->context != &context) continue;
        world().open_captures.erase(stream->capture);
        stream->capture = nullptr;
        stream->alive = false;
    }
}

Context& unused_context() {
    // Reuses an address whenever it can, to catch pools keyed by pointer.
    for (Context* context : world().contexts) {
        if (!context->primary && !context->alive) return *context;
    }
    return **world().contexts.insert(new Context).first;
}

Result push(Thread& thread, Context* context) {
    if (thread.depth == Thread::kMaxDepth) return kUnknown;
    thread.stack[thread.depth++] = context;
    if (!thread.is_application) ++thread.profiler_pushes;
    return kSuccess;
}

Result pop(Thread& thread, Context** popped) {
    if (!thread.depth) return kInvalidContext;
    if (popped) *popped = thread.current();
    --thread.depth;
    if (!thread.is_application) --thread.profiler_pushes;
    return kSuccess;
}

}  // namespace

EXPORT Result cuDeviceGet(int* device, int ordinal) {
    *device = -1;
    return serve(__func__, [&](Call& call) { *device = call.device(ordinal).primary->device; });
}

EXPORT Result cuDeviceGetCount(int* count) {
    *count = -1;
    return serve(__func__, [&](Call&) { *count = world().options.device_count; });
}

EXPORT Result cuCtxGetCurrent(Context** context) {
    if (is_cheap()) {
        *context = this_thread().current();
        return kSuccess;
    }
    *context = poison<Context>();
    return serve(__func__, [&](Call& call) { *context = call.thread.current(); });
}

EXPORT Result cuCtxSetCurrent(Context* context) {
    return serve(__func__, [&](Call& call) {
        call.blame("application_only_call");
        if (context) call.known_context(context);
        pop(call.thread, nullptr);
        if (context) push(call.thread, context);
    });
}

EXPORT Result cuCtxPushCurrent_v2(Context* handle) {
    if (is_cheap()) return push(this_thread(), handle);
    return serve(__func__, [&](Call& call) {
        Context& context = call.known_context(handle);
        // A primary context's handle outlives a reset.
        if (!context.alive && !context.primary) call.reject("dead_context", kContextDestroyed);
        if (push(call.thread, &context)) call.reject("unbalanced_context_stack", kUnknown);
    });
}

EXPORT Result cuCtxPopCurrent_v2(Context** popped) {
    if (is_cheap()) return pop(this_thread(), popped);
    if (popped) *popped = poison<Context>();
    return serve(__func__, [&](Call& call) {
        if (call.thread.profiler_pushes <= 0) call.blame("unbalanced_context_stack");
        require(pop(call.thread, popped) == kSuccess, kInvalidContext);
    });
}

EXPORT Result cuCtxGetDevice(int* device) {
    if (const Context* current = is_cheap() ? this_thread().current() : nullptr) {
        *device = current->device;
        return kSuccess;
    }
    *device = -1;
    return serve(__func__, [&](Call& call) { *device = call.current_context().device; });
}

EXPORT Result cuCtxGetId(Context* handle, unsigned long long* id) {
    if (is_cheap() && handle) {
        *id = handle->id;
        return kSuccess;
    }
    *id = ~0ULL;
    return serve(__func__, [&](Call& call) {
        // No violation for a dead context: asking is how a profiler finds out.
        const Context& context = call.known_context(handle ? handle : call.thread.current());
        require(context.alive, kContextDestroyed);
        *id = context.id;
    });
}

EXPORT Result cuCtxCreate_v2(Context** created, unsigned, int ordinal) {
    return serve(__func__, [&](Call& call) {
        call.blame("created_context");
        call.device(ordinal);
        Context& context = unused_context();
        context.device = ordinal;
        activate(context);
        push(call.thread, &context);
        *created = &context;
    });
}

EXPORT Result cuCtxDestroy_v2(Context* handle) {
    return serve(__func__, [&](Call& call) {
        call.blame("application_only_call");
        Context& context = call.known_context(handle);
        require(context.alive && !context.primary, kInvalidContext);
        tear_down(context);
        if (call.thread.current() == &context) pop(call.thread, nullptr);
    });
}

EXPORT Result cuDevicePrimaryCtxGetState(int ordinal, unsigned* flags, int* active) {
    *active = -1;
    return serve(__func__, [&](Call& call) {
        *active = call.device(ordinal).primary->alive;
        *flags = 0;
    });
}

EXPORT Result cuDevicePrimaryCtxRetain(Context** retained, int ordinal) {
    *retained = poison<Context>();
    return serve(__func__, [&](Call& call) {
        Context& context = *call.device(ordinal).primary;
        if (!context.alive) {
            call.blame("created_context");
            activate(context);
        }
        ++context.retains;
        if (call.by_profiler()) {
            ++context.profiler_retains;
            world().profiler_attached = true;
        }
        *retained = &context;
    });
}

EXPORT Result cuDevicePrimaryCtxRelease_v2(int ordinal) {
    return serve(__func__, [&](Call& call) {
        Context& context = *call.device(ordinal).primary;
        if (call.by_profiler()) {
            if (!context.profiler_retains) call.reject("unbalanced_release", kInvalidContext);
            --context.profiler_retains;
        }
        require(context.retains > 0, kInvalidContext);
        if (--context.retains == 0) tear_down(context);
    });
}

EXPORT Result cuDevicePrimaryCtxReset_v2(int ordinal) {
    return serve(__func__, [&](Call& call) {
        call.blame("application_only_call");
        tear_down(*call.device(ordinal).primary);
    });
}

}  // namespace stand_in
