#include "trace/raw_event.hpp"

#include <utility>

namespace scopeline::detail {
namespace {

// The length is known when compiling, so this is one or two comparisons of integers.
template <size_t size>
[[gnu::always_inline]] inline bool is(std::string_view key, const char (&word)[size]) {
    return key.size() == size - 1 && std::memcmp(key.data(), word, size - 1) == 0;
}

[[gnu::always_inline]] inline std::string_view& field_for(std::string_view key, RawEvent& event,
                                                          std::string_view& other) {
    if (is(key, "ph")) return event.ph;
    if (is(key, "ts")) return event.ts;
    if (is(key, "pid")) return event.pid;
    if (is(key, "tid")) return event.tid;
    if (is(key, "cat")) return event.cat;
    if (is(key, "dur")) return event.dur;
    if (is(key, "name")) return event.name;
    if (is(key, "id")) return event.id;
    if (is(key, "sl")) return event.saved_index;
    if (is(key, "id2")) return event.id2;
    if (is(key, "scope")) return event.scope;
    if (is(key, "sl_track")) return event.saved_track;
    return other;
}

[[gnu::always_inline]] inline std::string_view& argument_for(std::string_view key, RawEvent& event,
                                                             std::string_view& other) {
    if (is(key, "correlation")) return event.correlation;
    if (is(key, "op_name")) return event.op_name;
    if (is(key, "device")) return event.device;
    return other;
}

}  // namespace

[[gnu::flatten]] bool read_event(Cursor& position, RawEvent& event) {
    Cursor cursor = position;  // a local stays in a register
    std::string_view other;
    const bool whole = cursor.members([&](std::string_view key) {
        if (is(key, "args") && cursor.peek() == '{') {
            const char* start = cursor.at;
            const bool read = cursor.members([&](std::string_view name) {
                return cursor.value(argument_for(name, event, other), 2);
            });
            event.args = {start, size_t(cursor.at - start)};
            return read;
        }
        // A second file, appended to the first, is no event.
        return !is(key, "traceEvents") && cursor.value(field_for(key, event, other), 1);
    });
    position = cursor;
    return whole;
}

}  // namespace scopeline::detail
