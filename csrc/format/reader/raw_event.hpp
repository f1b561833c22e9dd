// The fields of one event, as they are written. An absent one is empty.
#pragma once

#include <array>
#include <string_view>

#include "format/reader/cursor.hpp"

namespace scopeline::detail {

struct RawEvent {
    std::string_view ph, name, cat, pid, tid, ts, dur, id, id2, scope, args;
    std::string_view correlation, op_name, device;                          // from `args`
    std::string_view saved_index, saved_track, saved_open, saved_category;  // in our own files

    std::string_view other;

    char phase() const { return ph.size() == 3 && ph.front() == '"' ? ph[1] : '\0'; }
};

// A producer lays out its events alike. So this remembers the text before each value of the last
// event, and where the next has the same, passes comma, indentation, key and colon in one step.
class EventReader {
  public:
    // Moves the cursor past an object, or fails as its steps do.
    bool read(Cursor& cursor, RawEvent& event);

  private:
    using Field = std::string_view RawEvent::*;

    struct Lead {
        Block text[2]{};
        Block mask[2]{};
        size_t size = 0;
        Field field = nullptr;

        bool is_at(const char* at) const;
        void remember(const char* start, const char* end, Field next);
    };

    std::array<Lead, 16> leads_;
};

}  // namespace scopeline::detail
