// Makes a profile of another tool's events.
#pragma once

#include <optional>

#include "profile/profile.hpp"
#include "trace/raw_trace.hpp"

namespace scopeline::detail {

// Nothing if the trace holds no timed slice.
std::optional<Profile> import_trace(RawTrace& trace, bool keep_events);

}  // namespace scopeline::detail
