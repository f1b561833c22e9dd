#include "format/reader/raw_event.hpp"

#include <algorithm>
#include <utility>

namespace scopeline::detail {
namespace {

constexpr Block places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

// The length is known when compiling, so this is one or two comparisons of integers.
template <size_t size>
[[gnu::always_inline]] inline bool is(std::string_view key, const char (&word)[size]) {
    return key.size() == size - 1 && std::memcmp(key.data(), word, size - 1) == 0;
}

[[gnu::always_inline]] inline std::string_view RawEvent::* field_for(std::string_view key) {
    if (is(key, "ph")) return &RawEvent::ph;
    if (is(key, "ts")) return &RawEvent::ts;
    if (is(key, "pid")) return &RawEvent::pid;
    if (is(key, "tid")) return &RawEvent::tid;
    if (is(key, "cat")) return &RawEvent::cat;
    if (is(key, "dur")) return &RawEvent::dur;
    if (is(key, "name")) return &RawEvent::name;
    if (is(key, "args")) return &RawEvent::args;
    if (is(key, "id")) return &RawEvent::id;
    if (is(key, "sl")) return &RawEvent::saved_index;
    if (is(key, "id2")) return &RawEvent::id2;
    if (is(key, "scope")) return &RawEvent::scope;
    if (is(key, "sl_track")) return &RawEvent::saved_track;
    if (is(key, "sl_open")) return &RawEvent::saved_open;
    if (is(key, "sl_cat")) return &RawEvent::saved_category;
    return &RawEvent::other;
}

constexpr std::pair<std::string_view, std::string_view RawEvent::*> wanted_arguments[] = {
    {"correlation", &RawEvent::correlation},
    {"correlation id", &RawEvent::correlation},  // Paddle
    {"correlation_id", &RawEvent::correlation},  // XLA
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

inline bool EventReader::Lead::is_at(const char* at) const {
    const Block differences =
        ((block_at(at) ^ text[0]) & mask[0]) | ((block_at(at + sizeof(Block)) ^ text[1]) & mask[1]);
    uint64_t halves[2];
    std::memcpy(halves, &differences, sizeof halves);
    return (halves[0] | halves[1]) == 0 && size > 0;
}

inline void EventReader::Lead::remember(const char* start, const char* end, Field next) {
    size = size_t(end - start) <= sizeof text ? size_t(end - start) : 0;
    field = next;
    std::memcpy(text, start, sizeof text);
    mask[0] = reinterpret_cast<Block>(places < uint8_t(size));
    mask[1] = reinterpret_cast<Block>(places + 16 < uint8_t(size));
}

[[gnu::flatten]] bool EventReader::read(Cursor& position, RawEvent& event) {
    Cursor cursor = position;  // a local stays in a register
    const auto stop = [&](bool whole) { return position = cursor, whole; };
    std::string storage;
    for (size_t count = 0;; ++count) {
        Lead& lead = leads_[std::min(count, leads_.size() - 1)];
        if (lead.is_at(cursor.at)) {
            cursor.at += lead.size;
        } else {
            const char* start = cursor.at;
            if (count == 0 && !cursor.take('{')) return stop(false);
            if (cursor.take('}')) return stop(true);
            if (count > 0 && !cursor.take(',')) return stop(false);
            std::string_view key;
            // A second file, appended to the first, is no event.
            if (!cursor.key(key, storage) || is(key, "traceEvents")) return stop(false);
            cursor.peek();
            lead.remember(start, cursor.at, field_for(key));
        }
        const bool is_arguments = lead.field == &RawEvent::args && cursor.peek() == '{';
        if (!(is_arguments ? read_arguments(cursor, event) : cursor.value(event.*lead.field, 1)))
            return stop(false);
    }
}

}  // namespace scopeline::detail
