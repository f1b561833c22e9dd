// Makes a profile of another tool's events.
#pragma once

#include <optional>

#include "format/reader/raw_trace.hpp"
#include "profile/profile.hpp"

namespace scopeline::detail {

// Nothing if the trace holds no timed slice.
std::optional<Profile> import_trace(RawTrace& trace, bool keep_events);

}  // namespace scopeline::detail
