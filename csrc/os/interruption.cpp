#include "os/interruption.hpp"

#include <unwind.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iterator>

// The linker's marks for where this library begins, and where its code ends.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[], __etext[];

namespace scopeline::detail {
namespace {

bool may_hold_a_lock(uintptr_t function) {
    const uintptr_t allocators[] = {uintptr_t(&malloc),         uintptr_t(&calloc),
                                    uintptr_t(&realloc),        uintptr_t(&free),
                                    uintptr_t(&posix_memalign), uintptr_t(&aligned_alloc)};
    return (function >= uintptr_t(__ehdr_start) && function < uintptr_t(__etext)) ||
           std::count(std::begin(allocators), std::end(allocators), function) > 0;
}

}  // namespace

Interruption interruption() {
    Interruption found = Interruption::no;
    const auto look = [](_Unwind_Context* frame, void* result) {
        Interruption& so_far = *static_cast<Interruption*>(result);
        int was_interrupted = 0;
        _Unwind_GetIPInfo(frame, &was_interrupted);
        if (!was_interrupted && so_far == Interruption::no) return _URC_NO_REASON;
        so_far = may_hold_a_lock(_Unwind_GetRegionStart(frame)) ? Interruption::amid_locks
                                                                : Interruption::elsewhere;
        return so_far == Interruption::amid_locks ? _URC_END_OF_STACK : _URC_NO_REASON;
    };
    _Unwind_Backtrace(look, &found);
    return found;
}

}  // namespace scopeline::detail
