#include "profile/distribution.hpp"

#include <algorithm>
#include <cmath>

#include "profile/buckets.hpp"

namespace scopeline::detail {

Histogram merged(const Histogram& left, const Histogram& right) {
    Histogram both;
    both.reserve(left.size() + right.size());
    auto next = right.begin();
    for (auto bucket : left) {
        while (next != right.end() && next->first < bucket.first) both.push_back(*next++);
        if (next != right.end() && next->first == bucket.first) bucket.second += next++->second;
        both.push_back(bucket);
    }
    both.insert(both.end(), next, right.end());
    return both;
}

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
    const Histogram::value_type empty{bucket_of(duration), 0};
    auto bucket = std::lower_bound(histogram.begin(), histogram.end(), empty);
    if (bucket == histogram.end() || bucket->first != empty.first)
        bucket = histogram.insert(bucket, empty);
    ++bucket->second;
}

void Distribution::merge(const Distribution& other) {
    if (other.calls == 0) return;
    if (calls == 0) {
        *this = other;
        return;
    }
    const double shift = other.mean() - mean();
    const double weight = double(calls) * double(other.calls) / double(calls + other.calls);
    histogram = merged(histogram, other.histogram);
    squared_deviations += other.squared_deviations + shift * shift * weight;
    calls += other.calls;
    sum += other.sum;
    min = std::min(min, other.min);
    max = std::max(max, other.max);
}

double Distribution::deviation() const { return std::sqrt(squared_deviations / double(calls)); }

// Nearest rank. The first and last ranks are known exactly.
int64_t Distribution::percentile(uint32_t percent) const {
    uint64_t counted = 0;
    for (const auto& bucket : histogram) counted += bucket.second;
    const uint64_t rank = (counted * percent + 99) / 100;
    if (rank >= counted) return max;
    if (rank <= 1) return min;
    uint64_t seen = 0;
    auto bucket = histogram.begin();
    while ((seen += bucket->second) < rank) ++bucket;
    return std::clamp<int64_t>(std::llround(bucket_middle(bucket->first)), min, max);
}

}  // namespace scopeline::detail
