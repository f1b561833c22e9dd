// The binding's way into the runtime library.
#pragma once

#include "abi/private_api.hpp"
#include "scopeline/scopeline.h"

namespace scopeline::detail {

constexpr bool with_profiler = SCOPELINE_WITH_PROFILER;

// Null if profiling is compiled out or switched off.
inline const PrivateApi* runtime = nullptr;

// Also in a worker that has yet to join its parent's recording.
inline bool may_record() {
#if SCOPELINE_WITH_PROFILER
    return SCOPELINE_DETAIL_RECORDING();
#else
    return false;
#endif
}

// 0 while nothing is recording.
inline uint64_t recording_number() {
#if SCOPELINE_WITH_PROFILER
    return __atomic_load_n(&scopeline_detail_recording, __ATOMIC_RELAXED);
#else
    return 0;
#endif
}

}  // namespace scopeline::detail
