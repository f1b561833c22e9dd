// Reads the value of a file's "scopeline" key.
#pragma once

#include <cmath>
#include <limits>
#include <string_view>

#include "format/file_fields.hpp"
#include "format/reader/values.hpp"

namespace scopeline::detail {

// A tool that holds every number as a double writes 1 as 1.0, and a time as 1.7e+18.
template <class Number>
std::optional<Number> saved_number(std::string_view value) {
    const std::optional<Number> number = number_of<Number>(value);
    if constexpr (std::is_integral_v<Number>) {
        using Range = std::numeric_limits<Number>;
        const std::optional<double> real = number ? std::nullopt : number_of<double>(value);
        if (real && *real == std::trunc(*real) && *real >= double(Range::min()) &&
            *real < double(Range::max()) + 1)
            return Number(*real);
    }
    return number;
}

// Throws Unreadable unless every index and time in it is safe to use.
void read_header(std::string_view header, Profile& profile, FileLayout& layout);

// Whose a file is, from any piece of it that holds that record whole. The rest may be damaged.
std::optional<Process> first_process(std::string text);

}  // namespace scopeline::detail
