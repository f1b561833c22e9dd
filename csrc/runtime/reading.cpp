#include "runtime/reading.hpp"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "runtime/clock.hpp"

namespace scopeline::detail {
namespace {

struct NodeCopy {
    NodeReading finished;
    Ticks start, adjustment;
    uint64_t parked, nested, suspended;
    uint32_t latest_bucket;
};

// Waits for a writer that is preempted, but not for ever: one that a signal has interrupted may
// never go on. Its copy is then off by that one call.
class Patience {
  public:
    // `version` changes whenever the writer moves.
    bool lasts(uint64_t version) {
        static std::atomic<uint64_t> given_up{0};  // so that only one reading waits
        if (std::exchange(seen_, version) != version) {
            naps_ = 0;
            sched_yield();
            return true;
        }
        if (version == given_up) return false;
        const timespec nap{0, 1'000'000};
        syscall(SYS_nanosleep, &nap, nullptr);  // the function is a cancellation point
        if (++naps_ >= 2000) given_up = version;
        return true;
    }

  private:
    uint64_t seen_ = 0;
    unsigned naps_ = 0;
};

NodeCopy copy_whole(const Node& node) {
    Patience patience;
    for (unsigned attempt = 1;; ++attempt) {
        const uint64_t slow_sequence = node.slow_sequence.acquire();
        const uint64_t sequence = node.sequence.acquire();
        NodeCopy copy{{},          node.start,     node.adjustment,   node.parked,
                      node.nested, node.suspended, node.latest_bucket};
        copy.finished.calls = sequence / 2;
        copy.finished.sum = node.sum;
        copy.finished.squares = Wide{node.squares_high} << 64 | node.squares_low;
        copy.finished.min = node.min;
        copy.finished.max = node.max;
        copy.finished.first_end = node.first_end;
        std::atomic_thread_fence(std::memory_order_acquire);
        const bool updating = (sequence | slow_sequence) & 1;
        if (!updating && node.sequence == sequence && node.slow_sequence == slow_sequence)
            return copy;
        const uint64_t version = (uint64_t(uintptr_t(&node)) << 24) + sequence + slow_sequence;
        if (attempt % 64 == 0 && !patience.lasts(version)) return copy;
    }
}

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

void add_call(NodeReading& reading, Ticks duration, Ticks end) {
    if (reading.calls++ == 0) reading.first_end = end;
    reading.total += duration;
    reading.sum += duration;
    reading.squares += Wide{duration} * duration;
    reading.min = std::min(reading.min, duration);
    reading.max = std::max(reading.max, duration);
    reading.histogram = merged(reading.histogram, {{bucket_of(int64_t(duration)), 1}});
}

NodeReading read_node(const Node& node, const ReadOptions& options, bool reset_pending) {
    const NodeCopy copy = copy_whole(node);
    const bool any_running = copy.start || copy.parked;
    const Ticks time = options.time ? *options.time : any_running ? now() : 0;

    NodeReading reading;
    Ticks start = copy.start;
    if (reset_pending) {
        reading.total = copy.parked * ticks_between(options.reset.time, time);
        start = options.reset.time + ticks_between(options.reset.time, start);
    } else {
        reading = copy.finished;
        reading.total = ticks_between(0, reading.sum + copy.adjustment + copy.parked * time);
        if (reading.calls > 0 && options.histograms)
            reading.histogram = merged(copy_histogram(node), {{copy.latest_bucket, 1}});
    }
    reading.open = copy.parked + copy.nested;
    // A generator that outlives its thread is counted where it next runs.
    if (!options.thread_ended)
        reading.open += ticks_between(node.resumed_elsewhere, copy.suspended);
    if (!copy.start) return reading;

    if (node.ended_elsewhere_start.acquire() != copy.start) {
        reading.total += ticks_between(start, time);
        reading.open_since = start;
        reading.open_until = start + ticks_between(start, time);
        ++reading.open;
    } else if (const Ticks end = node.ended_elsewhere_at; !is_before(end, start)) {
        add_call(reading, end - start, end);
    }
    return reading;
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

void subtract(NodeReading& later, const NodeReading& earlier,
              const std::vector<Straddler>& straddlers, Ticks start) {
    // A record that was set in the window is exact. Otherwise only the histogram knows.
    bool min_known = later.min != earlier.min, max_known = later.max != earlier.max;
    later.total = ticks_between(earlier.total, later.total);
    later.histogram = difference(std::move(later.histogram), earlier.histogram);
    for (const Straddler& call : straddlers) {
        if (call.ordinal <= earlier.calls || call.ordinal > later.calls) continue;
        // For a generator, which did not run all the while, this is an upper bound.
        const Ticks inside = std::min({call.duration, call.end - start, later.total});
        later.sum -= call.duration - inside;
        later.squares -= Wide{call.duration} * call.duration - Wide{inside} * inside;
        later.histogram =
            merged(difference(std::move(later.histogram), {{bucket_of(int64_t(call.duration)), 1}}),
                   {{bucket_of(int64_t(inside)), 1}});
        min_known = min_known || inside <= later.min;
        max_known = max_known && later.max != call.duration;
        later.min = std::min(later.min, inside);
    }
    later.calls -= earlier.calls;
    later.sum -= earlier.sum;
    later.squares -= earlier.squares;
    if (later.histogram.empty()) return;
    const auto middle = [&, least = later.min, most = later.max](uint32_t bucket) {
        return std::clamp(Ticks(bucket_middle(bucket)), least, most);
    };
    if (!min_known) later.min = middle(later.histogram.front().first);
    if (!max_known) later.max = middle(later.histogram.back().first);
}

}  // namespace

// squares - sum^2 / calls, with the cancelling part in integers.
double NodeReading::squared_deviations() const {
    const Ticks quotient = sum / calls, remainder = sum % calls;
    const Wide whole = squares - Wide{quotient} * (Wide{sum} + remainder);
    return std::max(0.0, double(whole) - double(remainder) * double(remainder) / double(calls));
}

ThreadReading read_thread(const ThreadLog& log, const ReadOptions& options) {
    const bool reset_pending = log.applied_reset.acquire() != options.reset.number;
    ThreadReading reading;
    reading.end_event = log.ring.written.acquire();  // first, so that every event's node is read
    reading.first_event = reset_pending ? reading.end_event : uint64_t{log.first_event};
    reading.track = uint32_t(log.track >> 32);
    reading.nodes = log.tree.published_nodes();

    const size_t count = reading.nodes.size();
    reading.values.resize(count);
    for (size_t step = 0; step < count; ++step) {
        const size_t at = options.at_start ? step : count - 1 - step;
        reading.values[at] = read_node(*reading.nodes[at], options, reset_pending);
    }
    for (size_t loss = 0; !reset_pending && loss < loss_kinds; ++loss)
        reading.losses[loss] = log.losses[loss];
    reading.straddlers = log.straddlers.copy();  // last, so that it has every call that was read
    return reading;
}

void read_totals(const ThreadLog& log, ReadOptions options, std::vector<Ticks>& totals) {
    const bool reset_pending = log.applied_reset.acquire() != options.reset.number;
    options.histograms = false;
    const Node* node = log.tree.newest();
    totals.resize(node->index + 1);
    for (; node; node = node->older) {
        // Nearly all are closed. A call that ends meanwhile may count on either side.
        const uint64_t sequence = node->slow_sequence.acquire();
        const bool closed = !node->start && !node->parked;
        totals[node->index] = ticks_between(0, node->sum + node->adjustment);
        std::atomic_thread_fence(std::memory_order_acquire);
        if (!closed || reset_pending || sequence & 1 || node->slow_sequence != sequence)
            totals[node->index] = read_node(*node, options, reset_pending).total;
    }
}

void subtract(ThreadReading& later, const ThreadReading& earlier, Ticks start) {
    std::unordered_map<size_t, std::vector<Straddler>> straddlers;
    for (const Straddler& call : later.straddlers)
        if (call.straddles(start)) straddlers[call.node].push_back(call);
    const NodeReading nothing;
    const std::vector<Straddler> no_calls;
    for (size_t at = 0; at < later.values.size(); ++at) {
        const auto calls = straddlers.find(at);
        subtract(later.values[at], at < earlier.values.size() ? earlier.values[at] : nothing,
                 calls == straddlers.end() ? no_calls : calls->second, start);
    }
    later.first_event = std::max(later.first_event, earlier.end_event);
    for (size_t loss = 0; loss < loss_kinds; ++loss) later.losses[loss] -= earlier.losses[loss];
}

}  // namespace scopeline::detail
