// Names and numbers as people read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace scopeline::detail {

// Bytes from C or C++ as text that Python can decode: a stray byte is spelled \xNN.
std::string as_text(std::string_view bytes);

// Spells out whatever a terminal would act on or hide, as a Python literal does.
std::string printable(std::string_view text);

// In terminal columns.
size_t display_width(std::string_view text);

// The start, or the end, of `text` that fits in `width` columns.
std::string_view head_within(std::string_view text, size_t width);
std::string_view tail_within(std::string_view text, size_t width);

// Three significant digits and a unit, in at most six characters up to 99,999 s.
std::string format_duration(double nanoseconds);

// With thousands separators.
std::string format_count(uint64_t count);

[[gnu::format(printf, 1, 2)]] std::string formatted(const char* format, ...);

// Empty if it is not set.
std::string environment(const char* name);

}  // namespace scopeline::detail
