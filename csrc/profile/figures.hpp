// What a collector has measured at a path beside its times. Merging, saving, loading and showing
// these is written once, so a new collector needs no more than their names.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstddef>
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

    // Such a group is for findings and views of its own, and is not shown beside the times.
    bool is_evidence() const { return group[0] == '_'; }
    auto key() const { return std::tie(group, name); }

    void add(double more) {
        value = is_peak ? std::max(value, more) : std::clamp(value + more, -DBL_MAX, DBL_MAX);
    }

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
        at->add(figure.value);
}

// In one pass, however many there are.
inline void add_figures(Figures& figures, const Figures& more) {
    const size_t known = figures.size();
    for (size_t at = 0, next = 0; next < more.size(); ++next) {
        while (at < known && figures[at].key() < more[next].key()) ++at;
        if (at < known && figures[at].key() == more[next].key())
            figures[at].add(more[next].value);
        else
            figures.push_back(more[next]);
    }
    std::inplace_merge(
        figures.begin(), figures.begin() + ptrdiff_t(known), figures.end(),
        [](const Figure& left, const Figure& right) { return left.key() < right.key(); });
}

}  // namespace scopeline::detail
