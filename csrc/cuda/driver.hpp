// The CUDA driver, once the application has loaded and initialised it. We do neither, link nothing
// and declare the few prototypes ourselves, so one build serves machines with and without CUDA.
#pragma once

#include <string>

namespace scopeline::detail::cuda {

// Handles are opaque pointers.
using Result = int;
using ContextHandle = struct ContextTag*;
using GreenContextHandle = struct GreenContextTag*;
using StreamHandle = struct StreamTag*;
using EventHandle = struct EventTag*;

constexpr Result success = 0, out_of_memory = 2, not_ready = 600, not_supported = 801;
constexpr unsigned non_blocking_stream = 1;
constexpr int relaxed_capture_mode = 2;

// The exact exported names: a _v2 may take other arguments than the name without it.
#define SCOPELINE_REQUIRED_CUDA(ITEM)                      \
    ITEM(cuGetErrorName, Result, const char**)             \
    ITEM(cuDeviceGet, int*, int)                           \
    ITEM(cuDevicePrimaryCtxGetState, int, unsigned*, int*) \
    ITEM(cuDevicePrimaryCtxRetain, ContextHandle*, int)    \
    ITEM(cuDevicePrimaryCtxRelease_v2, int)                \
    ITEM(cuCtxGetCurrent, ContextHandle*)                  \
    ITEM(cuCtxGetDevice, int*)                             \
    ITEM(cuCtxPushCurrent_v2, ContextHandle)               \
    ITEM(cuCtxPopCurrent_v2, ContextHandle*)               \
    ITEM(cuStreamCreate, StreamHandle*, unsigned)          \
    ITEM(cuStreamDestroy_v2, StreamHandle)                 \
    ITEM(cuStreamGetCtx, StreamHandle, ContextHandle*)     \
    ITEM(cuStreamIsCapturing, StreamHandle, int*)          \
    ITEM(cuThreadExchangeStreamCaptureMode, int*)          \
    ITEM(cuEventCreate, EventHandle*, unsigned)            \
    ITEM(cuEventDestroy_v2, EventHandle)                   \
    ITEM(cuEventRecord, EventHandle, StreamHandle)         \
    ITEM(cuEventQuery, EventHandle)                        \
    ITEM(cuEventElapsedTime, float*, EventHandle, EventHandle)

#define SCOPELINE_OPTIONAL_CUDA(ITEM)                                          \
    ITEM(cuCtxGetId, ContextHandle, unsigned long long*)                       \
    ITEM(cuCtxFromGreenCtx, ContextHandle*, GreenContextHandle)                \
    ITEM(cuStreamGetCtx_v2, StreamHandle, ContextHandle*, GreenContextHandle*) \
    ITEM(cuEventElapsedTime_v2, float*, EventHandle, EventHandle)

struct Driver {
#define SCOPELINE_DECLARE(name, ...) Result (*name)(__VA_ARGS__);
    SCOPELINE_REQUIRED_CUDA(SCOPELINE_DECLARE)
    SCOPELINE_OPTIONAL_CUDA(SCOPELINE_DECLARE)
#undef SCOPELINE_DECLARE
};

// Null until the driver is ready, and again once it must not be called. Otherwise `current` is the
// calling thread's context, which may be null.
const Driver* attach(ContextHandle& current);

bool is_ready();

// For code that runs only after attach() has succeeded.
const Driver& driver();
bool may_call_driver();

void stop_calling_driver();

// Why a scope gets no GPU time.
enum class Skip { no, unavailable, capture, pool_full, error, interrupted };

// Notes what a failed call says of the driver as a whole.
Skip classify(Result failure);
bool is_sticky(Result failure);
bool is_destroyed_context(Result failure);

void note_unavailable(const char* reason);
std::string reason_for(Skip skip);

}  // namespace scopeline::detail::cuda
