#include "profile/histogram.hpp"

#include <algorithm>

#include "profile/buckets.hpp"

namespace scopeline::detail {
namespace {

constexpr uint32_t digit_bits = 20, place_bits = 2, bucket_shift = digit_bits + place_bits;
constexpr uint32_t next_place = 1 << digit_bits, digit_mask = next_place - 1;
constexpr uint32_t last_place = (1 << place_bits) - 1;
static_assert(bucket_limit <= 1 << (32 - bucket_shift));

uint32_t first_cell_of(uint32_t bucket) {
    return std::min(bucket, bucket_limit - 1) << bucket_shift;
}
uint32_t place_of_digit(uint32_t cell) { return cell >> digit_bits & last_place; }

}  // namespace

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

PackedHistogram::PackedHistogram(const Histogram& histogram) {
    cells_.reserve(histogram.size());
    for (const auto& [bucket, calls] : histogram) {
        uint32_t cell = first_cell_of(bucket);
        for (uint64_t rest = calls; rest > 0; rest >>= digit_bits, cell += next_place)
            cells_.push_back(cell | uint32_t(rest & digit_mask));
    }
}

Histogram PackedHistogram::unpacked() const {
    Histogram histogram;
    histogram.reserve(cells_.size());
    for (uint32_t cell : cells_) {
        const uint32_t bucket = cell >> bucket_shift;
        if (histogram.empty() || histogram.back().first != bucket)
            histogram.emplace_back(bucket, 0);
        histogram.back().second += uint64_t{cell & digit_mask} << place_of_digit(cell) * digit_bits;
    }
    return histogram;
}

void PackedHistogram::add_call(uint32_t bucket) {
    const uint32_t cell = first_cell_of(bucket);
    // Counting has no branch to mispredict, as a binary search has, and takes many cells at a time.
    uint32_t lower = 0;
    for (uint32_t other : cells_) lower += other < cell;
    add(cell | 1, lower);
}

void PackedHistogram::merge(const PackedHistogram& other) {
    size_t at = 0;
    for (uint32_t cell : other.cells_) at = add(cell, at);
}

// Returns where that digit is, which is not before `from`.
size_t PackedHistogram::add(uint32_t cell, size_t from) {
    const uint32_t zero = cell & ~digit_mask;
    while (from < cells_.size() && cells_[from] < zero) ++from;
    if (from == cells_.size() || (cells_[from] & ~digit_mask) != zero)
        cells_.insert(cells_.begin() + ptrdiff_t(from), zero);
    const uint32_t sum = (cells_[from] & digit_mask) + (cell & digit_mask);
    cells_[from] = zero | (sum & digit_mask);
    if (sum > digit_mask && place_of_digit(cell) != last_place) add((zero + next_place) | 1, from);
    return from;
}

}  // namespace scopeline::detail
