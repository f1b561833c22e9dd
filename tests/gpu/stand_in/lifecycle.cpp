// Initialisation, fork and exit, and the calls that work without initialisation.
#include <pthread.h>
#include <unistd.h>

#include <cstdlib>

#include "call.hpp"

namespace stand_in {
namespace {

void run_exit_handler() {
    std::unique_lock lock(world().mutex);
    if (world().phase == Phase::kForked) return;
    world().phase = Phase::kExited;
    cheap_mode = false;
    const Nanoseconds linger = world().options.exit_linger_ns;
    lock.unlock();
    // Gives a poller that was left running the time to show itself.
    usleep(linger / 1000);
}

void enter_forked_child() {
    if (world().phase == Phase::kInitialized) {
        world().phase = Phase::kForked;
        cheap_mode = false;
    }
    for (auto& [name, function] : world().functions) function.pause = Pause{};
    world().mutex.unlock();
}

__attribute__((constructor)) void watch_for_forks() {
    pthread_atfork([] { world().mutex.lock(); }, [] { world().mutex.unlock(); },
                   enter_forked_child);
}

const char* error_name(int result) {
    switch (result) {
        case kSuccess:
            return "CUDA_SUCCESS";
        case kInvalidValue:
            return "CUDA_ERROR_INVALID_VALUE";
        case 2:
            return "CUDA_ERROR_OUT_OF_MEMORY";
        case kNotInitialized:
            return "CUDA_ERROR_NOT_INITIALIZED";
        case kDeinitialized:
            return "CUDA_ERROR_DEINITIALIZED";
        case kStubLibrary:
            return "CUDA_ERROR_STUB_LIBRARY";
        case kNoDevice:
            return "CUDA_ERROR_NO_DEVICE";
        case kInvalidDevice:
            return "CUDA_ERROR_INVALID_DEVICE";
        case kInvalidContext:
            return "CUDA_ERROR_INVALID_CONTEXT";
        case kInvalidHandle:
            return "CUDA_ERROR_INVALID_HANDLE";
        case kNotReady:
            return "CUDA_ERROR_NOT_READY";
        case kIllegalAddress:
            return "CUDA_ERROR_ILLEGAL_ADDRESS";
        case kContextDestroyed:
            return "CUDA_ERROR_CONTEXT_IS_DESTROYED";
        case 710:
            return "CUDA_ERROR_ASSERT";
        case 719:
            return "CUDA_ERROR_LAUNCH_FAILED";
        case 803:
            return "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH";
        case kCaptureUnsupported:
            return "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED";
        case kCaptureInvalidated:
            return "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED";
        case kCaptureImplicit:
            return "CUDA_ERROR_STREAM_CAPTURE_IMPLICIT";
        case kCapturedEvent:
            return "CUDA_ERROR_CAPTURED_EVENT";
        case kUnknown:
            return "CUDA_ERROR_UNKNOWN";
        default:
            return nullptr;
    }
}

}  // namespace

EXPORT Result cuInit(unsigned) {
    const auto initialize = [](Call& call) {
        call.blame("initialized_driver");
        World& state = world();
        require(!state.options.unusable_with, static_cast<Result>(state.options.unusable_with));
        require(state.options.device_count > 0, kNoDevice);
        require(state.phase != Phase::kForked, kNotInitialized);
        if (state.phase == Phase::kLoaded) {
            state.phase = Phase::kInitialized;
            std::atexit(run_exit_handler);
        }
        require(state.phase == Phase::kInitialized, kDeinitialized);
    };
    return serve(__func__, initialize, Needs::kNothing);
}

EXPORT Result cuDriverGetVersion(int* version) {
    *version = -1;
    return serve(
        __func__, [&](Call&) { *version = world().options.driver_version; }, Needs::kNothing);
}

EXPORT Result cuGetErrorName(int result, const char** name) {
    *name = nullptr;
    return serve(
        __func__, [&](Call&) { require(*name = error_name(result), kInvalidValue); },
        Needs::kNothing);
}

}  // namespace stand_in
