// Lays out the lines of a time line: a label, figures and a bar.
#pragma once

#include <string>
#include <vector>

namespace scopeline::detail {

struct Style {
    size_t width = 80;
    // A terminal shortens long labels; a log keeps them whole, on a line of their own.
    bool terminal = false;
    bool unicode = false;
    bool colour = false;
    bool warnings = true;                     // unless the caller tells them another way
    std::string unfold = "report(top=None)";  // how this reader asks for every row
};

// The style that suits a file descriptor.
Style style_of(int descriptor, bool unicode);

struct Line {
    enum class Kind { row, summary, heading };

    Kind kind;
    std::string label;
    std::vector<std::string> cells{};
    double share = 0;  // of a full bar
    char mark = 0;     // refers to a note
};

std::string lay_out(const std::vector<Line>& lines, const Style& style);
std::string emphasised(const std::string& text, const Style& style);

// With thousands separators. A fraction is kept to six digits in an amount, and three in a rate.
std::string format_amount(double value);
std::string format_rate(double value);

// Wrapped at spaces, with continuation lines indented.
std::string paragraph(const std::string& text, const Style& style);

}  // namespace scopeline::detail
