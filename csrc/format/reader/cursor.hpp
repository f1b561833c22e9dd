// Walks over JSON text without building anything.
#pragma once

#include <cstring>
#include <string>
#include <string_view>

#include "format/reader/byte_search.hpp"
#include "format/reader/limits.hpp"
#include "format/reader/values.hpp"

namespace scopeline::detail {

// Every text ends in this many zero bytes, which stop each loop: no step checks for the end.
constexpr size_t cursor_padding = 48;

// A step that fails returns false and leaves the cursor on the byte that it could not take.
// Bare words such as NaN and unknown escapes pass, since producers write them.
class Cursor {
  public:
    explicit Cursor(const char* start) : at(start) {}

    const char* at;

    [[gnu::always_inline]] char peek() {
        if (static_cast<unsigned char>(*at) > ' ') return *at;
        if (*at == ' ' && static_cast<unsigned char>(at[1]) > ' ') return *++at;
        for (;; ++at) {
            at = past_indentation(at);
            if (*at != '\r' && *at != '\t') return *at;
        }
    }

    [[gnu::always_inline]] bool take(char expected) {
        if (peek() != expected) return false;
        ++at;
        return true;
    }

    // Gives the value as it is written, with its quotes or brackets.
    [[gnu::always_inline]] bool value(std::string_view& text, size_t depth = 0) {
        const char first = peek();
        const char* start = at;
        if (!(first == '"' ? string() : first == '{' || first == '[' ? container(depth) : word()))
            return false;
        text = {start, size_t(at - start)};
        return true;
    }

    // Takes a key and its colon. `storage` holds the key if it has escapes.
    [[gnu::always_inline]] bool key(std::string_view& text, std::string& storage) {
        if (peek() != '"') return false;
        const char* start = at + 1;
        at = string_stop(start);
        if (*at == '"') {
            text = {start, size_t(at++ - start)};
        } else {
            at = start - 1;
            if (!string()) return false;
            text = storage = unescaped({start, size_t(at - 1 - start)});
        }
        return take(':');
    }

    // `take_value(key)` must move the cursor past the member's value.
    template <class TakeValue>
    [[gnu::always_inline]] bool members(TakeValue take_value) {
        if (!take('{')) return false;
        if (take('}')) return true;
        std::string storage;
        do {
            std::string_view name;
            if (!key(name, storage) || !take_value(name)) return false;
        } while (take(','));
        return take('}');
    }

    template <class TakeValue>
    [[gnu::always_inline]] bool items(TakeValue take_value) {
        if (!take('[')) return false;
        if (take(']')) return true;
        do {
            if (!take_value()) return false;
        } while (take(','));
        return take(']');
    }

    // Takes [12,345] spelled just so, or else nothing. Histograms are most of a job's files.
    [[gnu::always_inline]] bool plain_pair(uint64_t& first, uint64_t& second) {
        const char* next = at;
        if (*next != '[' || !digits(++next, first) || *next != ',') return false;
        if (!digits(++next, second) || *next != ']') return false;
        at = next + 1;
        return true;
    }

    // Takes digits that a comma or a bracket ends, or else nothing.
    [[gnu::always_inline]] bool plain_number(uint64_t& number) {
        const char* next = at;
        if (!digits(next, number) || (*next != ',' && *next != ']' && *next != '}')) return false;
        at = next;
        return true;
    }

  private:
    [[gnu::always_inline]] static bool digits(const char*& next, uint64_t& number) {
        const char* start = next;
        for (number = 0; unsigned(*next - '0') <= 9; ++next)
            number = 10 * number + unsigned(*next - '0');
        return next != start && next - start < 20;
    }

    [[gnu::always_inline]] bool string() {
        for (++at;;) {
            at = string_stop(at);
            if (*at == '"') return ++at, true;
            if (*at == '\0' || *at == '\n') return false;
            at += *at == '\\' ? 2 : 1;
        }
    }

    [[gnu::always_inline]] bool word() {
        const char* start = at;
        at = word_stop(at);
        return at != start;
    }

    // On a copy, so that the caller's position can stay in a register.
    [[gnu::always_inline]] bool container(size_t depth) {
        const auto [end, whole] = past_container(at, depth);
        at = end;
        return whole;
    }

    [[gnu::noinline]] static std::pair<const char*, bool> past_container(const char* start,
                                                                         size_t depth) {
        if (depth >= trace_limits::json_depth)
            refuse_past(trace_limits::json_depth, "levels of nested JSON");
        Cursor cursor(start);
        const char closer = *cursor.at++ == '[' ? ']' : '}';
        if (cursor.take(closer)) return {cursor.at, true};
        do {
            if (uint64_t unused; closer == ']' && cursor.plain_pair(unused, unused)) continue;
            std::string_view ignored;
            const bool keyed =
                closer == ']' || (cursor.peek() == '"' && cursor.string() && cursor.take(':'));
            if (!keyed || !cursor.value(ignored, depth + 1)) return {cursor.at, false};
        } while (cursor.take(','));
        const bool whole = cursor.take(closer);
        return {cursor.at, whole};
    }
};

// Reads a value that a cursor has passed already. Any other kind of value has no members.
template <class Visit>
void for_each_member(std::string_view object, Visit visit) {
    if (object.empty()) return;
    Cursor cursor(object.data());
    std::string_view value;
    cursor.members(
        [&](std::string_view key) { return cursor.value(value) && (visit(key, value), true); });
}

inline std::string_view member_of(std::string_view object, std::string_view wanted) {
    std::string_view found;
    for_each_member(object, [&](std::string_view key, std::string_view value) {
        if (key == wanted) found = value;
    });
    return found;
}

}  // namespace scopeline::detail
