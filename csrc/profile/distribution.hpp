// The durations of finished calls, in nanoseconds.
#pragma once

#include "profile/histogram.hpp"

namespace scopeline::detail {

struct Distribution {
    uint64_t calls = 0;
    int64_t sum = 0;
    int64_t min = 0;
    int64_t max = 0;
    double squared_deviations = 0;
    PackedHistogram histogram;

    void add(int64_t duration);
    void merge(const Distribution& other);

    // These need at least one call.
    double mean() const { return double(sum) / double(calls); }
    double deviation() const;
    int64_t percentile(uint32_t percent) const;
};

}  // namespace scopeline::detail
