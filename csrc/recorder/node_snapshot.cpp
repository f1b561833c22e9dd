#include "recorder/node_snapshot.hpp"
#include <thread>
#include "os/thread.hpp"

namespace scopeline::detail {
namespace {

// Waits for a writer that is preempted, but not for ever: one that a signal has interrupted may
// never go on. Its copy is then off by that one call.
class Patience {
  public:
    // `version` changes whenever the writer moves.
    bool lasts(uint64_t version) {
        static std::atomic<uint64_t> given_up{0};  // so that only one snapshot waits
        if (std::exchange(seen_, version) != version) {
            naps_ = 0;
            std::this_thread::yield();
            return true;
        }
        if (version == given_up) return false;
        sleep_a_millisecond();
        if (++naps_ >= 2000) given_up = version;
        return true;
    }

  private:
    uint64_t seen_ = 0;
    unsigned naps_ = 0;
};

// Outside the sequence check, which a busy writer would always beat. A few calls more than the
// count do a percentile no harm.
Histogram copy_histogram(const Node& node) {
    Histogram histogram;
    const Buckets* buckets = node.buckets.acquire();
    for (uint32_t at = 0; buckets && at < buckets->count; ++at)
        if (const uint64_t calls = buckets->calls[at])
            histogram.emplace_back(buckets->first + at, calls);
    return histogram;
}

Histogram difference(Histogram later, const Histogram& earlier) {
    auto bucket = later.begin();
    for (const auto& [index, calls] : earlier) {
        while (bucket != later.end() && bucket->first < index) ++bucket;
        if (bucket != later.end() && bucket->first == index)
            bucket->second -= std::min(bucket->second, calls);
    }
    later.erase(std::remove_if(later.begin(), later.end(), [](auto& kept) { return !kept.second; }),
                later.end());
    return later;
}

}  // namespace

// squares - sum^2 / calls, with the cancelling part in integers.
double NodeSnapshot::squared_deviations() const {
    const Ticks quotient = sum / calls, remainder = sum % calls;
    const Wide whole = squares - Wide{quotient} * (Wide{sum} + remainder);
    return std::max(0.0, double(whole) - double(remainder) * double(remainder) / double(calls));
}

void NodeSnapshot::include_in_extremes(Ticks duration) {
    min = std::min(min, duration);
    max = std::max(max, duration);
}

void NodeSnapshot::subtract(const NodeSnapshot& earlier) {
    calls -= earlier.calls;
    total = ticks_between(earlier.total, total);
    sum -= earlier.sum;
    squares -= earlier.squares;
    histogram = difference(std::move(histogram), earlier.histogram);
}

NodeCopy::NodeCopy(const Node& node, bool with_histogram) {
    copy_counts(node);
    suspended_ = ticks_between(node.resumed_elsewhere, suspended_);
    if (start_ && node.ended_elsewhere_start.acquire() == start_)
        ended_elsewhere_at_ = Ticks{node.ended_elsewhere_at};
    if (finished_.calls > 0 && with_histogram)
        finished_.histogram = merged(copy_histogram(node), {{latest_bucket_, 1}});
}

void NodeCopy::copy_counts(const Node& node) {
    Patience patience;
    for (unsigned attempt = 1;; ++attempt) {
        const uint64_t slow_sequence = node.slow_sequence.acquire();
        const uint64_t sequence = node.sequence.acquire();
        start_ = node.start;
        adjustment_ = node.adjustment;
        parked_ = node.parked;
        nested_ = node.nested;
        suspended_ = node.suspended;
        latest_bucket_ = node.latest_bucket - bucket_bias;
        finished_.calls = sequence / 2;
        finished_.sum = node.sum;
        finished_.squares = Wide{node.squares_high} << 64 | node.squares_low;
        finished_.min = node.extremes.min;
        finished_.max = node.extremes.max;
        finished_.first_end = node.extremes.first_end;
        std::atomic_thread_fence(std::memory_order_acquire);
        const bool updating = (sequence | slow_sequence) & 1;
        if (!updating && node.sequence == sequence && node.slow_sequence == slow_sequence) return;
        const uint64_t version = (uint64_t(uintptr_t(&node)) << 24) + sequence + slow_sequence;
        if (attempt % 64 == 0 && !patience.lasts(version)) return;
    }
}

NodeSnapshot NodeCopy::at(Ticks time) const {
    NodeSnapshot snapshot = finished_;
    snapshot.total = ticks_between(0, snapshot.sum + adjustment_ + parked_ * time);
    snapshot.open = parked_ + nested_ + suspended_;
    if (!start_) return snapshot;

    if (!ended_elsewhere_at_ || is_before(time, *ended_elsewhere_at_)) {
        snapshot.total += ticks_between(start_, time);
        snapshot.open_since = start_;
        snapshot.open_until = start_ + ticks_between(start_, time);
        ++snapshot.open;
        return snapshot;
    }
    const Ticks duration = ticks_between(start_, *ended_elsewhere_at_);
    if (snapshot.calls++ == 0) snapshot.first_end = *ended_elsewhere_at_;
    snapshot.total += duration;
    snapshot.sum += duration;
    snapshot.squares += Wide{duration} * duration;
    snapshot.include_in_extremes(duration);
    snapshot.ended_elsewhere = duration;
    snapshot.histogram = merged(snapshot.histogram, {{bucket_of(int64_t(duration)), 1}});
    return snapshot;
}

}  // namespace scopeline::detail
