#include "base/text.hpp"

#include <locale.h>
#include <wchar.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

namespace scopeline::detail {
namespace {

struct Character {
    char32_t code;
    size_t bytes;
    bool valid;
};

// Not mbrtowc: that refuses surrogates, which are valid in a Python name.
Character first_character(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text[0]);
    if (lead < 0x80) return {lead, 1, true};
    const Character stray{lead, 1, false};
    const size_t bytes = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc2 || lead > 0xf4 || bytes > text.size()) return stray;
    char32_t code = lead & (0x7fu >> bytes);
    for (size_t at = 1; at < bytes; ++at) {
        if ((text[at] & 0xc0) != 0x80) return stray;
        code = code << 6 | char32_t(text[at] & 0x3f);
    }
    constexpr char32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    return code < smallest[bytes] || code > 0x10ffff ? stray : Character{code, bytes, true};
}

bool is_unprintable(char32_t code) {
    const auto within = [code](char32_t first, char32_t last) {
        return code >= first && code <= last;
    };
    const bool control = code < 0x20 || within(0x7f, 0x9f);
    const bool reorders_or_breaks =
        code == 0x61c || within(0x200e, 0x200f) || within(0x2028, 0x202e) || within(0x2066, 0x2069);
    return control || reorders_or_breaks || within(0xd800, 0xdfff);
}

std::string escape(char32_t code) {
    if (code == '\n') return "\\n";
    if (code == '\r') return "\\r";
    if (code == '\t') return "\\t";
    return formatted(code < 0x100 ? "\\x%02x" : "\\u%04x", unsigned(code));
}

std::string escaped(std::string_view text, bool (*needs_escape)(char32_t)) {
    std::string result;
    while (!text.empty()) {
        const Character next = first_character(text);
        if (!next.valid || needs_escape(next.code))
            result += escape(next.code);
        else
            result += text.substr(0, next.bytes);
        text.remove_prefix(next.bytes);
    }
    return result;
}

size_t width_of(char32_t code) {
    if (code < 0x300) return 1;
    static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    const locale_t previous = uselocale(unicode);
    const int width = wcwidth(wchar_t(code));
    uselocale(previous);
    return width < 0 ? 1 : size_t(width);
}

}  // namespace

std::string as_text(std::string_view bytes) {
    return escaped(bytes, [](char32_t) { return false; });
}

std::string printable(std::string_view text) { return escaped(text, is_unprintable); }

size_t display_width(std::string_view text) {
    size_t width = 0;
    while (!text.empty()) {
        const Character next = first_character(text);
        width += width_of(next.code);
        text.remove_prefix(next.bytes);
    }
    return width;
}

std::string_view head_within(std::string_view text, size_t width) {
    size_t bytes = 0;
    for (size_t used = 0; bytes < text.size();) {
        const Character next = first_character(text.substr(bytes));
        if ((used += width_of(next.code)) > width) break;
        bytes += next.bytes;
    }
    return text.substr(0, bytes);
}

std::string_view tail_within(std::string_view text, size_t width) {
    for (size_t left = display_width(text); left > width;) {
        const Character next = first_character(text);
        left -= width_of(next.code);
        text.remove_prefix(next.bytes);
    }
    return text;
}

std::string format_duration(double nanoseconds) {
    if (nanoseconds < 999.5) return formatted("%.0fns", nanoseconds);
    constexpr const char* units[] = {"us", "ms", "s"};
    size_t unit = 0;
    double value = nanoseconds / 1000;
    for (; value >= 999.5 && unit < 2; ++unit) value /= 1000;
    return formatted("%.*f%s", value < 9.995 ? 2 : value < 99.95 ? 1 : 0, value, units[unit]);
}

std::string format_count(uint64_t count) {
    std::string digits = std::to_string(count);
    for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
    return digits;
}

std::string formatted(const char* format, ...) {
    // The host may have set a locale with a decimal comma.
    static const locale_t plain = newlocale(LC_NUMERIC_MASK, "C", nullptr);
    char buffer[256];
    va_list arguments;
    va_start(arguments, format);
    const locale_t previous = uselocale(plain);
    std::vsnprintf(buffer, sizeof buffer, format, arguments);
    uselocale(previous);
    va_end(arguments);
    return buffer;
}

std::string environment(const char* name) {
    const char* value = std::getenv(name);
    return value ? value : "";
}

}  // namespace scopeline::detail
