// The logarithmic scale of every histogram: 16 buckets an octave, so a bucket's middle is within
// 3.2% of what it holds. A duration is bucketed twice (as ticks, then as nanoseconds): under 7%.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

namespace scopeline::detail {

constexpr uint32_t bucket_limit = 64 * 16;
constexpr uint32_t bucket_bias = 1023 * 16;

// The exponent and four mantissa bits of a double; 2v+1 keeps zero on the scale.
// A negative value lands beyond bucket_limit.
inline uint32_t bucket_of(int64_t value) {
    const auto scaled = static_cast<double>(static_cast<int64_t>(2 * uint64_t(value) + 1));
    uint64_t bits;
    std::memcpy(&bits, &scaled, sizeof bits);
    return static_cast<uint32_t>(bits >> 48) - bucket_bias;
}

inline double bucket_lowest(uint32_t bucket) {
    const uint64_t bits = uint64_t{bucket + bucket_bias} << 48;
    double scaled;
    std::memcpy(&scaled, &bits, sizeof scaled);
    return std::ceil((scaled - 1) / 2);
}

inline double bucket_middle(uint32_t bucket) {
    return (bucket_lowest(bucket) + bucket_lowest(bucket + 1) - 1) / 2;
}

}  // namespace scopeline::detail
