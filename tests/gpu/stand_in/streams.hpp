// Putting work on streams and waiting for it.
#pragma once

#include "call.hpp"

namespace stand_in {

// Resolves a stream that is about to be given work.
Stream& usable_stream(const Call& call, Stream* handle);
WorkPtr enqueue(Stream& stream, Nanoseconds duration, bool needs_advance = true);
void blame_synchronization(const Call& call);
void wait_for(Call& call, WorkPtr work);

}  // namespace stand_in
