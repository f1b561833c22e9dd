// Strict JSON, appended to a string.
#pragma once

#include <charconv>
#include <string>
#include <string_view>

namespace scopeline::detail {

template <class Number>
void append_number(std::string& out, Number number) {
    char digits[32];
    out.append(digits, size_t(std::to_chars(digits, digits + sizeof digits, number).ptr - digits));
}

// Nanoseconds, not negative, as exact microseconds.
void append_microseconds(std::string& out, int64_t time);

// For display: a lone surrogate, which strict parsers refuse, is spelled out.
void append_string(std::string& out, std::string_view text);

// A string or, if it holds lone surrogates, an array of strings and the surrogates' numbers.
void append_exact_text(std::string& out, std::string_view text);

}  // namespace scopeline::detail
