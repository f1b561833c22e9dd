// The fields of one event, as they are written. An absent one is empty.
#pragma once

#include <string_view>

#include "trace/cursor.hpp"

namespace scopeline::detail {

struct RawEvent {
    std::string_view ph, name, cat, pid, tid, ts, dur, id, id2, scope, args;
    std::string_view correlation, op_name, device;  // from `args`
    std::string_view saved_index, saved_track;      // in our own files

    char phase() const { return ph.size() == 3 && ph.front() == '"' ? ph[1] : '\0'; }
};

// Moves the cursor past an object, or fails as its steps do.
bool read_event(Cursor& cursor, RawEvent& event);

}  // namespace scopeline::detail
