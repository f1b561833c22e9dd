#include "profile/analysis/ranks.hpp"

#include <algorithm>
#include <cmath>

#include "profile/analysis/activities.hpp"
#include "profile/analysis/median.hpp"
#include "profile/analysis/orphans.hpp"
#include "profile/analysis/steps.hpp"

namespace scopeline::detail {
namespace {

using ByRank = std::vector<double>;
using Evidence = Straggler::Evidence;

// Of the time in scopes. A smaller difference between ranks is noise.
constexpr double least_lead = 0.05;

size_t largest_of(const ByRank& values) {
    return size_t(std::max_element(values.begin(), values.end()) - values.begin());
}

size_t smallest_of(const ByRank& values) {
    return size_t(std::min_element(values.begin(), values.end()) - values.begin());
}

double above_the_others(ByRank values, size_t at) {
    const double own = values[at];
    values.erase(values.begin() + ptrdiff_t(at));
    return own - median_of(std::move(values));
}

class Comparison {
  public:
    explicit Comparison(const Profile& profile)
        : profile_(profile), activities_(activities_of(profile.paths)) {
        summarise_ranks();
        for (const Entry& entry : profile.entries)
            if (const Thread& thread = profile.threads[entry.thread]; positions_.count(thread.rank))
                entries_[pair_key(entry.path, thread.stream != none)].push_back(&entry);
    }

    RankComparison make() && {
        const size_t count = result_.ranks.size();
        ByRank collectives(count), backward(count), unusual(count);
        for (const auto& [key, entries] : entries_) {
            result_.scopes[key] = spread_of(entries);
            const ByRank self = self_times(entries);
            const double usual = median_of(self);
            const Activity activity = activities_[key >> 32];
            for (size_t at = 0; at < count; ++at) {
                if (activity == Activity::collective) collectives[at] += self[at];
                if (activity == Activity::backward) backward[at] += self[at];
                if (activity == Activity::work) unusual[at] += std::max(self[at] - usual, 0.0);
            }
        }
        if (count > 1) result_.straggler = find_straggler(collectives, backward, unusual);
        if (result_.straggler) find_cause(*result_.straggler);

        const bool by_backward =
            result_.straggler && result_.straggler->evidence == Evidence::backward;
        const ByRank& waits = by_backward ? backward : collectives;
        if (count > 0 && waits[largest_of(waits)] > 0)
            for (size_t at = 0; at < count; ++at)
                result_.ranks[at].waiting = std::llround(waits[at] / scales_[at]);
        return std::move(result_);
    }

  private:
    void summarise_ranks() {
        std::map<uint32_t, std::map<uint32_t, int64_t>> tracked;  // by rank and run
        for (const Thread& thread : profile_.threads) {
            if (thread.rank == none) continue;
            int64_t& busiest = tracked[thread.rank][thread.run];
            busiest = std::max(busiest, thread.tracked);
        }
        // Workers never wait, so beside whole ranks they would pass for the straggler.
        auto whole = tracked;
        for (uint32_t rank : orphaned_ranks(profile_)) whole.erase(rank);
        if (!whole.empty()) tracked = std::move(whole);
        const std::vector<Run> runs = runs_of(profile_);
        for (const auto& [rank, by_run] : tracked) {
            positions_[rank] = result_.ranks.size();
            RankSummary& summary = result_.ranks.emplace_back(RankSummary{rank});
            for (const auto& [run, time] : by_run) {
                summary.wall += runs[run].wall;
                summary.tracked += std::clamp<int64_t>(time, 0, runs[run].wall);
            }
        }
        for (const Process& process : profile_.processes)
            if (positions_.count(process.rank)) summary_of(process.rank).host = process.host;
        for (const StepSeries& series : step_series_of(profile_))
            if (positions_.count(series.rank)) summary_of(series.rank).steps += series.times.calls;

        // The checkpoints of a job that was killed end at different steps.
        const ByRank steps = column(&RankSummary::steps);
        const bool even_out = !steps.empty() && steps[smallest_of(steps)] > 0;
        const double usual = even_out ? median_of(steps) : 0;
        for (double own : steps) scales_.push_back(even_out ? usual / own : 1);
    }

    RankSummary& summary_of(uint32_t rank) { return result_.ranks[positions_.at(rank)]; }
    size_t position_of(const Entry& entry) const {
        return positions_.at(profile_.threads[entry.thread].rank);
    }
    bool goes_by_gpu(const Entry& entry) const { return profile_.for_gpu && entry.measure.gpu; }

    template <class Member>
    ByRank column(Member member) const {
        ByRank values;
        for (const RankSummary& rank : result_.ranks) values.push_back(double(rank.*member));
        return values;
    }

    ByRank evened(ByRank values) const {
        for (size_t at = 0; at < values.size(); ++at) values[at] *= scales_[at];
        return values;
    }

    ByRank self_times(const std::vector<const Entry*>& entries) const {
        ByRank times(result_.ranks.size());
        for (const Entry* entry : entries)
            times[position_of(*entry)] +=
                double(goes_by_gpu(*entry) ? entry->measure.gpu.self : entry->measure.self);
        return evened(std::move(times));
    }

    RankSpread spread_of(const std::vector<const Entry*>& entries) const {
        std::vector<std::optional<int64_t>> totals(result_.ranks.size());
        for (const Entry* entry : entries) {
            std::optional<int64_t>& total = totals[position_of(*entry)];
            total = total.value_or(0) +
                    (goes_by_gpu(*entry) ? entry->measure.gpu.total : entry->measure.total);
        }
        RankSpread spread;
        ByRank present;
        for (size_t at = 0; at < totals.size(); ++at) {
            if (!totals[at]) continue;
            const uint32_t rank = result_.ranks[at].rank;
            if (present.empty() || *totals[at] < spread.min)
                spread.min = *totals[at], spread.min_rank = rank;
            if (present.empty() || *totals[at] > spread.max)
                spread.max = *totals[at], spread.max_rank = rank;
            present.push_back(double(*totals[at]));
            spread.totals.emplace_back(rank, *totals[at]);
        }
        spread.ranks = uint32_t(present.size());
        spread.median = median_of(std::move(present));
        return spread;
    }

    // Ranks that wait for each other all take equally long, so it is the one that waits least.
    std::optional<Straggler> find_straggler(const ByRank& collectives, const ByRank& backward,
                                            const ByRank& unusual) const {
        const ByRank tracked = evened(column(&RankSummary::tracked));
        const double noise = least_lead * median_of(tracked);
        const auto least_in = [&](const ByRank& waits, Evidence evidence) {
            const size_t at = smallest_of(waits);
            return Straggler{result_.ranks[at].rank, evidence, -above_the_others(waits, at)};
        };
        const Straggler by_collectives = least_in(collectives, Evidence::collectives);
        const Straggler by_backward = least_in(backward, Evidence::backward);

        // A short backward pass is a short wait only if the rank spends that time elsewhere.
        const size_t at = smallest_of(backward);
        const double shorter = -std::max(above_the_others(tracked, at),
                                         above_the_others(evened(column(&RankSummary::wall)), at));
        const bool backward_counts = by_backward.lead > noise && shorter < by_backward.lead / 2;
        if (backward_counts && by_backward.lead > 2 * by_collectives.lead) return by_backward;
        if (by_collectives.lead > noise) return by_collectives;
        if (backward_counts) return by_backward;

        const auto stands_out_in = [&](const ByRank& times) -> std::optional<Straggler> {
            const size_t slowest = largest_of(times);
            const double lead = above_the_others(times, slowest);
            if (lead <= noise) return std::nullopt;
            return Straggler{result_.ranks[slowest].rank, Evidence::slowest, lead};
        };
        const std::optional<Straggler> longest = stands_out_in(tracked);
        return longest ? longest : stands_out_in(unusual);
    }

    void find_cause(Straggler& straggler) const {
        const Activity wait =
            straggler.evidence == Evidence::backward ? Activity::backward : Activity::collective;
        for (const auto& [key, entries] : entries_) {
            if (activities_[key >> 32] >= wait) continue;
            const double excess =
                above_the_others(self_times(entries), positions_.at(straggler.rank));
            if (excess <= std::max(straggler.excess, straggler.lead / 10)) continue;
            straggler.path = uint32_t(key >> 32);
            straggler.excess = excess;
        }
    }

    const Profile& profile_;
    const std::vector<Activity> activities_;
    std::map<uint64_t, std::vector<const Entry*>> entries_;
    std::unordered_map<uint32_t, size_t> positions_;
    ByRank scales_;
    RankComparison result_;
};

}  // namespace

RankComparison compare_ranks(const Profile& profile) { return Comparison(profile).make(); }

}  // namespace scopeline::detail
