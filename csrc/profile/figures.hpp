// What a collector has measured at a path beside its times. Merging, saving, loading and showing
// these is written once, so a new collector needs no more than their names.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace scopeline::detail {

struct Figure {
    std::string group;  // the collector's name for its figures, such as "counts"
    std::string name;
    double value = 0;
    bool is_peak = false;  // the largest counts; otherwise they add up, and have a rate

    auto key() const { return std::tie(group, name); }

    // Per second of that time.
    std::optional<double> rate(int64_t nanoseconds) const {
        const double per_second = value * 1e9 / double(nanoseconds);
        if (is_peak || nanoseconds <= 0 || !std::isfinite(per_second)) return std::nullopt;
        return per_second;
    }
};

// And fits in an int64_t.
inline bool is_whole(double value) {
    return std::abs(value) < 0x1p63 && value == std::trunc(value);
}

// In order of their keys, which are distinct.
using Figures = std::vector<Figure>;

// The one with the same key, or null.
inline const Figure* find_figure(const Figures& figures, const Figure& figure) {
    const auto at = std::partition_point(figures.begin(), figures.end(), [&](const Figure& other) {
        return other.key() < figure.key();
    });
    return at != figures.end() && at->key() == figure.key() ? &*at : nullptr;
}

inline void add_figure(Figures& figures, const Figure& figure) {
    const auto at = std::partition_point(figures.begin(), figures.end(), [&](const Figure& other) {
        return other.key() < figure.key();
    });
    if (at == figures.end() || at->key() != figure.key())
        figures.insert(at, figure);
    else
        at->value = at->is_peak ? std::max(at->value, figure.value)
                                : std::clamp(at->value + figure.value, -DBL_MAX, DBL_MAX);
}

}  // namespace scopeline::detail
