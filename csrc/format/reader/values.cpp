#include "format/reader/values.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace scopeline::detail {
namespace {

constexpr size_t unicode_escape_length = 6;

std::optional<uint32_t> unicode_escape(std::string_view text) {
    if (text.size() < unicode_escape_length || text.substr(0, 2) != "\\u") return std::nullopt;
    uint32_t code = 0;
    const char* end = text.data() + unicode_escape_length;
    if (std::from_chars(text.data() + 2, end, code, 16).ptr != end) return std::nullopt;
    return code;
}

}  // namespace

void append_utf8(std::string& out, uint32_t code) {
    const int extra = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    constexpr uint32_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    out += char(leads[extra] | code >> 6 * extra);
    for (int left = extra; left-- > 0;) out += char(0x80 | (code >> 6 * left & 0x3f));
}

std::string unescaped(std::string_view content) {
    constexpr std::string_view spelled = "\"\\/bfnrt", meant = "\"\\/\b\f\n\r\t";
    std::string text;
    for (size_t escape; (escape = content.find('\\')) != content.npos;) {
        text += content.substr(0, escape);
        content.remove_prefix(escape);
        if (auto code = unicode_escape(content)) {
            content.remove_prefix(unicode_escape_length);
            const auto low = unicode_escape(content);
            if (*code >> 10 == 0xd800 >> 10 && low && *low >> 10 == 0xdc00 >> 10) {
                code = 0x10000 + ((*code & 0x3ff) << 10 | (*low & 0x3ff));
                content.remove_prefix(unicode_escape_length);
            }
            append_utf8(text, *code);
        } else {
            const size_t known = content.size() > 1 ? spelled.find(content[1]) : spelled.npos;
            text += known == spelled.npos ? '\\' : meant[known];
            content.remove_prefix(known == spelled.npos ? 1 : 2);
        }
    }
    text += content;
    const bool is_ascii =
        std::none_of(text.begin(), text.end(), [](char byte) { return byte & 0x80; });
    return is_ascii ? text : as_text(text);
}

std::optional<int64_t> nanoseconds_in_general(std::string_view value) {
    std::string_view text = unquoted(value);
    const bool negative = !text.empty() && text.front() == '-';
    text.remove_prefix(negative);
    int64_t exponent = 0;
    if (const size_t mark = text.find_first_of("eE"); mark != text.npos) {
        const auto given =
            number_of<int32_t>(text.substr(mark + 1 + (text.substr(mark + 1, 1) == "+")));
        if (!given || text.find_first_of(".eE", mark + 1) != text.npos) return std::nullopt;
        exponent = *given;
        text = text.substr(0, mark);
    }
    const size_t point = std::min(text.find('.'), text.size());
    if (text.empty() || text == ".") return std::nullopt;

    int64_t wanted = int64_t(point) + 3 + exponent;  // digits, down to the nanosecond
    __int128 time = 0;
    for (size_t at = 0; at < text.size(); ++at) {
        if (at == point) continue;
        if (text[at] < '0' || text[at] > '9' || time > longest_time) return std::nullopt;
        if (wanted > 0) time = time * 10 + (text[at] - '0');
        if (wanted-- == 0) time += text[at] >= '5';
    }
    for (; wanted > 0 && time != 0 && time <= longest_time; --wanted) time *= 10;
    if (time > longest_time) return std::nullopt;
    return int64_t(negative ? -time : time);
}

}  // namespace scopeline::detail
