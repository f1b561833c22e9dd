// The numbers that cross the driver's boundary.
#pragma once

#include <cstdint>

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace stand_in {

using Nanoseconds = std::int64_t;

enum Result : int {
    kSuccess = 0,
    kInvalidValue = 1,
    kNotInitialized = 3,
    kDeinitialized = 4,
    kStubLibrary = 34,
    kNoDevice = 100,
    kInvalidDevice = 101,
    kInvalidContext = 201,
    kInvalidHandle = 400,
    kIllegalState = 401,
    kNotReady = 600,
    kIllegalAddress = 700,
    kContextDestroyed = 709,
    kNotSupported = 801,
    kCaptureUnsupported = 900,
    kCaptureInvalidated = 901,
    kCaptureUnmatched = 903,
    kCaptureImplicit = 906,
    kCapturedEvent = 907,
    kCaptureWrongThread = 908,
    kUnknown = 999,
};

enum CaptureMode : int { kGlobal, kThreadLocal, kRelaxed };
enum CaptureStatus : int { kNotCapturing, kCapturing, kInvalidated };

constexpr unsigned kEventWithoutTiming = 2;
constexpr unsigned kEventInterprocess = 4;
constexpr unsigned kRecordExternal = 1;
constexpr unsigned kStreamNonBlocking = 1;
constexpr std::uintptr_t kPerThreadStream = 2;

inline bool is_default_stream(const void* handle) {
    return reinterpret_cast<std::uintptr_t>(handle) <= kPerThreadStream;
}

// Left in an output when the call fails, so that a caller who ignores the result is found out.
template <class Object>
Object* poison() {
    return reinterpret_cast<Object*>(0xdead0);
}

}  // namespace stand_in
