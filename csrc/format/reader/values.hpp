// Reads single JSON values, given as they are written.
#pragma once

#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include "profile/spans.hpp"

namespace scopeline::detail {

// Without its quotes, so that "7" and 7 read alike.
inline std::string_view unquoted(std::string_view value) {
    return !value.empty() && value.front() == '"' ? value.substr(1, value.size() - 2) : value;
}

// Text that Python can decode. An unknown escape, as in a Windows path, stays as it is.
std::string unescaped(std::string_view content);

// Empty for null or an absent value.
inline std::string text_of(std::string_view value) {
    return value == "null" ? "" : unescaped(unquoted(value));
}

template <class Number>
std::optional<Number> number_of(std::string_view value) {
    const std::string_view digits = unquoted(value);
    if (digits.empty()) return std::nullopt;
    Number number{};
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (error == std::errc() && end == digits.data() + digits.size()) return number;
    // A tool that holds every number as a double writes 1 as 1.0, and a time as 1.7e+18.
    if constexpr (std::is_integral_v<Number>) {
        using Range = std::numeric_limits<Number>;
        const std::optional<double> real = number_of<double>(value);
        if (real && *real == std::trunc(*real) && *real >= double(Range::min()) &&
            *real < double(Range::max()) + 1)
            return Number(*real);
    }
    return std::nullopt;
}

void append_utf8(std::string& out, uint32_t code);

// Microseconds as whole nanoseconds, by their digits.
// Any spelling: a sign, an exponent, more digits than a nanosecond needs. Halves round outwards.
std::optional<int64_t> nanoseconds_in_general(std::string_view value);

// From 1 to 8 digits at once: pairs, then fours, then the whole. It loads 8 bytes in any case.
// Whatever is no digit leaves a bit in `strays`.
inline uint64_t digits_at(const char* text, size_t count, uint64_t& strays) {
    constexpr uint64_t ones = 0x0101010101010101;
    uint64_t digits;
    std::memcpy(&digits, text, sizeof digits);
    digits = (digits ^ '0' * ones) << 8 * (8 - count);
    strays |= (digits | (digits + 6 * ones)) & 0xf0 * ones;
    digits = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
    digits = (digits * 100 + (digits >> 16)) & 0x0000ffff0000ffff;
    return (digits * 10'000 + (digits >> 32)) & 0xffffffff;
}

// For a value in a cursor's text, which is padded. Nothing if it is no number, or out of range.
[[gnu::always_inline]] inline std::optional<int64_t> nanoseconds_of(std::string_view value) {
    // Nearly always: up to 16 digits, then up to three decimals.
    constexpr uint64_t last_unit[] = {0, 100, 10, 1};
    size_t decimals = 3;
    while (decimals > 0 && !(decimals < value.size() && value[value.size() - decimals - 1] == '.'))
        --decimals;
    const size_t whole = value.size() - decimals - (decimals > 0);
    if (whole == 0 || whole > 16) return nanoseconds_in_general(value);
    const char* text = value.data();
    uint64_t strays = 0;
    uint64_t time = whole <= 8 ? digits_at(text, whole, strays)
                               : digits_at(text, whole - 8, strays) * 100'000'000 +
                                     digits_at(text + whole - 8, 8, strays);
    time *= 1000;
    if (decimals > 0) time += digits_at(text + whole + 1, decimals, strays) * last_unit[decimals];
    if (strays || time > uint64_t{longest_time}) return nanoseconds_in_general(value);
    return int64_t(time);
}

}  // namespace scopeline::detail
