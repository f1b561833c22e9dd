// Reads single JSON values, given as they are written.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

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
    if (error != std::errc() || end != digits.data() + digits.size()) return std::nullopt;
    return number;
}

void append_utf8(std::string& out, uint32_t code);

}  // namespace scopeline::detail
