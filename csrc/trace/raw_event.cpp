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

constexpr std::pair<std::string_view, std::string_view RawEvent::*> wanted_arguments[] = {
    {"correlation", &RawEvent::correlation},
    {"op_name", &RawEvent::op_name},
    {"device", &RawEvent::device},
};

// Arguments are most of a trace's bytes, and seldom wanted. This stops at their closing brace, or
// at the first thing that calls for parsing: an escape, an inner object, the start of a wanted key.
const char* skim_arguments(const char* start, bool& in_string) {
    Block quotes{};
    const char* last = start;
    const char* stop = first_where(start, [&](const char* block) {
        const Block bytes = block_at(last = block);
        const auto is_quote = bytes == '"';
        quotes ^= reinterpret_cast<Block>(is_quote);
        auto marks = (bytes == '}') | (bytes == '{') | (bytes == '\\') | (bytes == 0);
        for (const auto& [key, field] : wanted_arguments)
            marks |= is_quote & (block_at(block + 1) == uint8_t(key[0])) &
                     (block_at(block + 2) == uint8_t(key[1]));
        return marks;
    });
    constexpr Block places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    quotes ^= reinterpret_cast<Block>((block_at(last) == '"') & (places >= uint8_t(stop - last)));
    uint64_t halves[2];
    std::memcpy(halves, &quotes, sizeof halves);
    in_string = __builtin_parityll((halves[0] ^ halves[1]) & 0x0101010101010101);
    return stop;
}

bool read_arguments(Cursor& cursor, RawEvent& event) {
    const char* start = cursor.at;
    bool in_string, whole = true;
    const char* stop = skim_arguments(start + 1, in_string);
    if (*stop == '\0') return cursor.at = stop, false;
    if (*stop == '}' && !in_string)
        cursor.at = stop + 1;
    else
        whole = cursor.members([&](std::string_view name) {
            std::string_view value;
            if (!cursor.value(value, 2)) return false;
            for (const auto& [key, field] : wanted_arguments)
                if (name == key) event.*field = value;
            return true;
        });
    event.args = {start, size_t(cursor.at - start)};
    return whole;
}

}  // namespace

[[gnu::flatten]] bool read_event(Cursor& position, RawEvent& event) {
    Cursor cursor = position;  // a local stays in a register
    std::string_view other;
    const bool whole = cursor.members([&](std::string_view key) {
        if (is(key, "args") && cursor.peek() == '{') return read_arguments(cursor, event);
        // A second file, appended to the first, is no event.
        return !is(key, "traceEvents") && cursor.value(field_for(key, event, other), 1);
    });
    position = cursor;
    return whole;
}

}  // namespace scopeline::detail
