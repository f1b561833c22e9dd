#include "profile/distribution.hpp"

#include <algorithm>
#include <cmath>

#include "profile/buckets.hpp"

namespace scopeline::detail {

void Distribution::add(int64_t duration) {
    if (calls == 0) {
        min = max = duration;
    } else {
        const double shift = double(duration) - mean();
        squared_deviations += shift * shift * double(calls) / double(calls + 1);
        min = std::min(min, duration);
        max = std::max(max, duration);
    }
    ++calls;
    sum += duration;
    histogram.add_call(bucket_of(duration));
}

void Distribution::merge(const Distribution& other) {
    if (other.calls == 0) return;
    if (calls == 0) {
        *this = other;
        return;
    }
    const double shift = other.mean() - mean();
    const double weight = double(calls) * double(other.calls) / double(calls + other.calls);
    histogram.merge(other.histogram);
    squared_deviations += other.squared_deviations + shift * shift * weight;
    calls += other.calls;
    sum += other.sum;
    min = std::min(min, other.min);
    max = std::max(max, other.max);
}

double Distribution::deviation() const { return std::sqrt(squared_deviations / double(calls)); }

// Nearest rank. The first and last ranks are known exactly.
int64_t Distribution::percentile(uint32_t percent) const {
    const Histogram buckets = histogram.unpacked();
    uint64_t counted = 0;
    for (const auto& bucket : buckets) counted += bucket.second;
    const uint64_t rank = (counted * percent + 99) / 100;
    if (rank >= counted) return max;
    if (rank <= 1) return min;
    uint64_t seen = 0;
    auto bucket = buckets.begin();
    while ((seen += bucket->second) < rank) ++bucket;
    return std::clamp<int64_t>(std::llround(bucket_middle(bucket->first)), min, max);
}

}  // namespace scopeline::detail
