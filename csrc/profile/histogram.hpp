// How many calls fell into each bucket of profile/buckets.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace scopeline::detail {

using Histogram = std::vector<std::pair<uint32_t, uint64_t>>;  // (bucket, calls), ascending

Histogram merged(const Histogram& left, const Histogram& right);

// The same in a quarter of the memory, most of which these take in a job of many ranks.
class PackedHistogram {
  public:
    PackedHistogram() = default;
    explicit PackedHistogram(const Histogram& histogram);

    Histogram unpacked() const;
    void add_call(uint32_t bucket);
    void merge(const PackedHistogram& other);

  private:
    size_t add(uint32_t cell, size_t from);

    // Ascending. Each is one digit of a bucket's calls: the bucket, the digit's place, its value.
    std::vector<uint32_t> cells_;
};

}  // namespace scopeline::detail
