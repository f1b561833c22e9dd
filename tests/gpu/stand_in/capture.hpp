// The ways in which a call can break a stream capture.
#pragma once

#include "call.hpp"

namespace stand_in {

[[noreturn]] void break_capture(const Call& call, Capture& capture, Result result);
// For calls that are allowed or not depending on the thread's capture mode.
void check_unsafe_call(const Call& call);
// The capture that using this stream would implicitly join, if it is a legacy stream.
Capture* capture_behind_legacy(const Stream& stream);
void check_legacy_use(const Call& call, const Stream& stream);

}  // namespace stand_in
