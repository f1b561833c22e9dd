#include "profile/text/table.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "os/terminal.hpp"
#include "profile/figures.hpp"

namespace scopeline::detail {
namespace {

constexpr size_t narrowest_bar = 6, widest_bar = 20, narrowest_label = 16, kept_ending = 6;

struct Layout {
    size_t label = 0;
    std::vector<size_t> cells;
    size_t gap = 1;
    bool marks = false;
    size_t bar = narrowest_bar;
};

// Spare width goes to the labels first, then to the gaps, then to the bar.
Layout fit(const std::vector<Line>& lines, size_t width) {
    Layout layout;
    for (const Line& line : lines) {
        if (line.cells.empty()) continue;
        layout.marks = layout.marks || line.mark;
        layout.label = std::max(layout.label, display_width(line.label));
        layout.cells.resize(std::max(layout.cells.size(), line.cells.size()));
        for (size_t at = 0; at < line.cells.size(); ++at)
            layout.cells[at] = std::max(layout.cells[at], line.cells[at].size());
    }
    size_t fixed = layout.marks + 1 + narrowest_bar;
    for (size_t cell : layout.cells) fixed += cell + 1;
    const size_t room = std::max(width, fixed + narrowest_label) - fixed;
    layout.label = std::min(layout.label, room);
    size_t spare = room - layout.label;
    if (spare >= layout.cells.size()) {
        layout.gap = 2;
        spare -= layout.cells.size();
    }
    layout.bar = std::min(widest_bar, narrowest_bar + spare);
    return layout;
}

std::string coloured(const std::string& text, const char* code, const Style& style) {
    return style.colour && !text.empty() ? "\x1b[" + (code + ("m" + text)) + "\x1b[0m" : text;
}

std::string bar(double share, size_t width, bool unicode) {
    const double length = std::clamp(share, 0.0, 1.0) * double(width);
    if (!unicode) return std::string(size_t(std::lround(length)), '#');
    constexpr const char* eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    std::string blocks;
    long left = std::lround(length * 8);
    for (; left >= 8; left -= 8) blocks += "█";
    return blocks + eighths[left];
}

// Drops whole leading names where it can: the rows above show them. A name that is too long by
// itself loses its middle, since its start says what it is and its end which one.
std::string shortened(const std::string& label, size_t width, bool unicode) {
    const std::string dots = unicode ? "…" : "...";
    const size_t room = width - display_width(dots);
    const std::string_view tail = tail_within(label, room);
    if (const size_t slash = tail.find('/'); slash < tail.size() - 1)
        return dots + std::string(tail.substr(slash));
    const size_t last_slash = label.rfind('/', label.size() - 2);
    const std::string name = last_slash == label.npos ? label : dots + label.substr(last_slash);
    return std::string(head_within(name, room - kept_ending)) + dots +
           std::string(tail_within(name, kept_ending));
}

std::string padded_label(std::string label, size_t width, const Style& style) {
    if (display_width(label) > width) {
        if (!style.terminal) return label + '\n' + std::string(width, ' ');
        label = shortened(label, width, style.unicode);
    }
    return label + std::string(width - display_width(label), ' ');
}

std::string laid_out(const Line& line, const Layout& layout, const Style& style) {
    if (line.cells.empty()) return emphasised(line.label, style);
    std::string text = padded_label(line.label, layout.label, style);
    for (size_t at = 0; at < line.cells.size(); ++at)
        text += std::string(layout.gap + layout.cells[at] - line.cells[at].size(), ' ') +
                line.cells[at];
    text.erase(text.find_last_not_of(' ') + 1);
    if (line.kind == Line::Kind::heading) return emphasised(text, style);

    const std::string blocks = bar(line.share, layout.bar, style.unicode);
    if (line.mark) text += line.mark;
    if (!blocks.empty()) text += layout.marks && !line.mark ? "  " : " ";
    if (line.kind == Line::Kind::summary) return coloured(text + blocks, "2", style);
    return text + coloured(blocks, "36", style);
}

std::string with_digits(double value, int digits) {
    const double rounded = std::nearbyint(value);
    if (!is_whole(rounded) || (value != rounded && std::abs(value) < std::pow(10, digits - 1)))
        return formatted("%.*g", digits, value);
    return (value < 0 ? "-" : "") + format_count(uint64_t(std::abs(rounded)));
}

}  // namespace

std::string format_amount(double value) { return with_digits(value, 6); }
std::string format_rate(double value) { return with_digits(value, 3); }

Style style_of(int descriptor, bool unicode) {
    Style style;
    const std::optional<size_t> width = terminal_width(descriptor);
    if (!width) return style;
    if (*width > 0) style.width = *width;
    style.terminal = true;
    style.unicode = unicode;
    style.colour = environment("NO_COLOR").empty() && environment("TERM") != "dumb";
    return style;
}

std::string lay_out(const std::vector<Line>& lines, const Style& style) {
    const Layout layout = fit(lines, style.width);
    std::string text;
    for (const Line& line : lines) text += laid_out(line, layout, style) + '\n';
    return text;
}

std::string emphasised(const std::string& text, const Style& style) {
    return coloured(text, "1", style);
}

std::string paragraph(const std::string& text, const Style& style) {
    std::string wrapped;
    size_t column = 0;
    for (size_t from = 0, to; from < text.size(); from = to + 1) {
        to = std::min(text.find(' ', from), text.size());
        const std::string word = text.substr(from, to - from);
        const size_t width = display_width(word);
        if (from > 0) {
            const bool fits = column + 1 + width <= style.width;
            wrapped += fits ? " " : "\n  ";
            column = fits ? column + 1 : 2;
        }
        wrapped += word;
        column += width;
    }
    return wrapped + '\n';
}

}  // namespace scopeline::detail
