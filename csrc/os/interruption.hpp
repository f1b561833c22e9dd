// Whether the calling thread is in a signal handler, and what that has interrupted.
#pragma once

namespace scopeline::detail {

enum class Interruption {
    no,
    elsewhere,
    amid_locks,  // in this library or in the allocator, whose locks that thread must not wait for
};

Interruption interruption();

}  // namespace scopeline::detail
