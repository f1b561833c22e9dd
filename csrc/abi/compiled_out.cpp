// The whole library under WITH_PROFILER=OFF: the same symbols, so that programs built with scopes
// still load, and nothing behind them.
#define SCOPELINE_API __attribute__((visibility("default")))
#define SCOPELINE_IF_OFF(...) {__VA_ARGS__}

#include "scopeline/scopeline.h"

extern "C" {

SCOPELINE_API uint64_t scopeline_detail_recording = 0;
SCOPELINE_API const uint64_t* scopeline_detail_may_record = &scopeline_detail_recording;

SCOPELINE_API __thread void* scopeline_private_thread = nullptr;

SCOPELINE_API const void* scopeline_private_api(const char*) { return nullptr; }
}
