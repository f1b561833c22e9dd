#include "profile/analysis/gpu_idle.hpp"

#include "profile/spans.hpp"

namespace scopeline::detail {
namespace {

// In nanoseconds. Dispatching one operator from Python takes less than a short gap.
constexpr int64_t short_gap = 200'000, least_blocking = 20'000, longest_refill = 1'000'000;
constexpr size_t most_places = 64, most_gaps = 5, deepest_place = 1024;

// The slices of a lane that are open at a time, which must never go back.
class OpenSlices {
  public:
    explicit OpenSlices(const HostLane& lane) : lane_(lane) {}

    const std::vector<HostSlice>& at(int64_t time) {
        for (; next_ < lane_.size; ++next_) {
            const HostSlice slice = lane_.at(next_);
            if (slice.start > time) break;
            if (slice.end <= time) continue;
            close_until(time);
            if (open_.size() < deepest_place) open_.push_back(slice);
        }
        close_until(time);
        return open_;
    }

  private:
    void close_until(int64_t time) {
        while (!open_.empty() && open_.back().end <= time) open_.pop_back();
    }

    const HostLane& lane_;
    size_t next_ = 0;
    std::vector<HostSlice> open_;
};

struct Blame {
    std::string_view cause;
    std::vector<uint32_t> place{};

    bool operator<(const Blame& other) const {
        return std::tie(cause, place) < std::tie(other.cause, other.place);
    }
};

class GapJudge {
  public:
    explicit GapJudge(const HostActivity& host) : host_(host) {}

    Blame blame(int64_t start, const DeviceSpan& next) {
        if (next.lane == none) return {idle_causes::unknown};
        const int64_t length = next.start - start;
        if (next.launched <= start && length < short_gap) return {idle_causes::queued};

        const std::vector<HostSlice>& before = open_at(next.lane, start);
        if (!before.empty() && length <= longest_refill &&
            waited_for_gpu(before.back(), start, next))
            return {idle_causes::sync, names_of(before)};

        std::vector<HostSlice> around = covering(next.lane, start, next.start);
        const bool is_in_launch = !around.empty() && around.back().start == next.launched;
        if (!is_in_launch && next.start - next.launched > std::max(length / 2, short_gap))
            return {idle_causes::waiting};
        if (const uint32_t caller = host_.lanes[next.lane].caller; caller != none) {
            const std::vector<HostSlice> outer = covering(caller, start, next.start);
            around.insert(around.begin(), outer.begin(), outer.end());
        }
        const Call call = around.empty() ? Call::other : call_in(around.back());
        if (call == Call::copy && length >= least_blocking)
            return {idle_causes::copy, names_of(around)};
        if (length < short_gap) return {idle_causes::launches};
        return {call == Call::sync ? idle_causes::sync : idle_causes::host, names_of(around)};
    }

  private:
    enum class Call { other, sync, copy };

    Call call_in(const HostSlice& slice) {
        const auto [known, added] = calls_.try_emplace(slice.name, Call::other);
        if (!added) return known->second;
        const std::string name = host_.name_of(slice.name);
        if (name.rfind("cu", 0) != 0 && name.rfind("hip", 0) != 0) return Call::other;
        if (name.find("Synchronize") != name.npos) known->second = Call::sync;
        if (name.find("Memcpy") != name.npos) known->second = Call::copy;
        return known->second;
    }

    // A call that returns at once has not let the queue run dry. A copy blocks too, unless it is
    // the very one whose work ends the gap.
    bool waited_for_gpu(const HostSlice& slice, int64_t gap_start, const DeviceSpan& next) {
        return call_in(slice) != Call::other && gap_start - slice.start >= least_blocking &&
               slice.end <= next.launched;
    }

    const std::vector<HostSlice>& open_at(uint32_t lane, int64_t time) {
        return lanes_.try_emplace(lane, host_.lanes[lane]).first->second.at(time);
    }

    // Those that take more than half of that time, and so hold its middle.
    std::vector<HostSlice> covering(uint32_t lane, int64_t start, int64_t end) {
        std::vector<HostSlice> slices = open_at(lane, start + (end - start) / 2);
        erase_where(slices, [&](const HostSlice& slice) {
            return std::min(slice.end, end) - std::max(slice.start, start) <= (end - start) / 2;
        });
        return slices;
    }

    static std::vector<uint32_t> names_of(const std::vector<HostSlice>& slices) {
        std::vector<uint32_t> names;
        for (const HostSlice& slice : slices) names.push_back(slice.name);
        return names;
    }

    const HostActivity& host_;
    std::map<uint32_t, OpenSlices> lanes_;
    std::unordered_map<uint32_t, Call> calls_;
};

void add_gaps(IdleTime& sum, const IdleTime& more) {
    add_time(sum.time, more.time);
    sum.gaps += more.gaps;
    if (more.longest > sum.longest) sum.longest = more.longest, sum.start = more.start;
}

void sort_longest_first(std::vector<IdleTime>& times) {
    std::stable_sort(times.begin(), times.end(), [](const IdleTime& left, const IdleTime& right) {
        return left.time > right.time;
    });
}

// Past the cap, the time keeps its cause and loses its place.
std::vector<IdleTime> by_cause_and_place(std::vector<IdleTime> times) {
    for (const bool is_capped : {false, true}) {
        std::map<std::pair<std::string, std::vector<std::string>>, IdleTime> sums;
        for (size_t at = 0; at < times.size(); ++at) {
            IdleTime& one = times[at];
            if (is_capped && at >= most_places) one.place.clear();
            add_gaps(sums.try_emplace({one.cause, one.place}, IdleTime{one.cause, one.place})
                         .first->second,
                     one);
        }
        times.clear();
        for (auto& sum : sums) times.push_back(std::move(sum.second));
        sort_longest_first(times);
    }
    return times;
}

}  // namespace

void explain_idle_time(DeviceUsage& usage, const std::vector<DeviceSpan>& spans,
                       const HostActivity& host) {
    const auto in_words = [&](const Blame& blame, IdleTime time) {
        time.cause = blame.cause;
        for (uint32_t name : blame.place) time.place.push_back(host.name_of(name));
        return time;
    };
    GapJudge judge(host);
    std::map<Blame, IdleTime> sums;
    std::vector<IdleTime>& longest = usage.longest_gaps;
    int64_t until = spans.empty() ? 0 : spans.front().start;
    for (const DeviceSpan& span : spans) {
        const int64_t start = std::exchange(until, std::max(until, span.end));
        const int64_t length = span.start - start, position = start - host.origin;
        if (length <= 0) continue;
        const Blame blame = judge.blame(start, span);
        if (span.start > host.from && start < host.to) {
            const int64_t inside = std::min(span.start, host.to) - std::max(start, host.from);
            add_gaps(sums[blame], {"", {}, inside, 1, inside, position});
        }
        if (longest.size() == most_gaps && length <= longest.back().time) continue;
        longest.push_back(in_words(blame, {"", {}, length, 1, length, position}));
        sort_longest_first(longest);
        longest.resize(std::min(longest.size(), most_gaps));
    }
    for (const auto& [blame, time] : sums) usage.causes.push_back(in_words(blame, time));
    usage.causes = by_cause_and_place(std::move(usage.causes));
}

void add_idle_times(DeviceUsage& sum, const DeviceUsage& more) {
    sum.causes.insert(sum.causes.end(), more.causes.begin(), more.causes.end());
    sum.causes = by_cause_and_place(std::move(sum.causes));
    std::vector<IdleTime>& longest = sum.longest_gaps;
    longest.insert(longest.end(), more.longest_gaps.begin(), more.longest_gaps.end());
    sort_longest_first(longest);
    longest.resize(std::min(longest.size(), most_gaps));
}

}  // namespace scopeline::detail
