// What the reader refuses. docs/reference/traces.md states each limit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "base/text.hpp"

namespace scopeline::detail {

// The file as a whole cannot be read. The message is the cause, without the file's name.
using Unreadable = std::invalid_argument;

namespace trace_limits {

constexpr size_t json_depth = 512;
constexpr size_t value_bytes = size_t{256} << 20;  // one event, or one other top-level value
constexpr size_t header_bytes = size_t{1} << 30;   // the statistics of a saved profile
constexpr size_t events = 200'000'000;
constexpr size_t labels = 4'000'000;  // distinct combinations of name, category and thread
constexpr size_t label_bytes = size_t{1} << 30;
constexpr size_t saved_depth = 8192;

// Past these two, slices go under "(other)" and still count by name.
constexpr size_t slice_depth = 1024;
constexpr size_t entries = 500'000;

}  // namespace trace_limits

[[noreturn]] inline void refuse_past(size_t limit, const char* what) {
    throw Unreadable("it is past the limit of " + format_count(limit) + ' ' + what);
}

}  // namespace scopeline::detail
