#include "format/reader/times.hpp"

#include <algorithm>

#include "format/reader/values.hpp"

namespace scopeline::detail {

std::optional<int64_t> nanoseconds_in_general(std::string_view value) {
    std::string_view text = unquoted(value);
    const bool negative = !text.empty() && text.front() == '-';
    text.remove_prefix(negative);
    int64_t exponent = 0;
    if (const size_t mark = text.find_first_of("eE"); mark != text.npos) {
        const auto given =
            number_of<int32_t>(text.substr(mark + 1 + (text.substr(mark + 1, 1) == "+")));
        if (!given) return std::nullopt;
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
