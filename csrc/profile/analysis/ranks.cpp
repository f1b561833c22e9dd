#include "profile/analysis/ranks.hpp"

#include <algorithm>
#include <cmath>

#include <set>
#include "base/text.hpp"
#include "profile/analysis/device_usage.hpp"
#include "profile/analysis/steps.hpp"

namespace scopeline::detail {
namespace {

using ByRank = std::vector<double>;
using Evidence = Straggler::Evidence;

// Of the time in scopes. A smaller difference between ranks is noise.
constexpr double least_lead = 0.05;

// A scope in which one rank waits for the others is told by its name.
enum class Activity : uint8_t { work, backward, collective };

Activity activity_of(const std::string& name) {
    std::string lower = name;
    for (char& letter : lower)
        if (letter >= 'A' && letter <= 'Z') letter = char(letter - 'A' + 'a');
    const auto has = [&](const char* word) { return lower.find(word) != std::string::npos; };
    if (is_communication(name) || has("barrier") || has("gloo:") || has("c10d::") ||
        lower.rfind("mpi_", 0) == 0)
        return Activity::collective;
    return has("backward") || lower == "bwd" ? Activity::backward : Activity::work;
}

// By path. A scope inherits that of the scopes around it.
std::vector<Activity> activities_of(const Paths& paths) {
    std::vector<std::optional<Activity>> by_name(paths.name_count());
    std::vector<Activity> activities;
    for (uint32_t path = 0; path < paths.size(); ++path) {
        std::optional<Activity>& own = by_name[paths.name_id(path)];
        if (!own) own = activity_of(paths.name(path));
        const uint32_t parent = paths.parent(path);
        activities.push_back(parent == none ? *own : std::max(*own, activities[parent]));
    }
    return activities;
}

constexpr size_t orphans_named = 8;

struct RankMembers {
    size_t processes = 0;
    bool has_parent = false;
    bool was_launched = false;  // by a process that is in the profile, or that started other ranks
    bool keeps_pace = false;    // it has steps, or scopes in which it waits
};

std::map<uint32_t, RankMembers> members_by_rank(const Profile& profile) {
    std::map<std::string, std::set<uint32_t>> families;
    for (const Process& process : profile.processes) families[process.family].insert(process.rank);
    std::map<uint32_t, RankMembers> ranks;
    for (const Process& process : profile.processes) {
        RankMembers& members = ranks[process.rank];
        ++members.processes;
        members.has_parent = members.has_parent || !process.is_child;
        members.was_launched = members.was_launched || families[process.family].size() > 1;
    }
    const std::vector<Activity> activities = activities_of(profile.paths);
    for (const Entry& entry : profile.entries)
        if (activities[entry.path] != Activity::work)
            ranks[profile.threads[entry.thread].rank].keeps_pace = true;
    for (const StepSeries& series : profile.step_series) ranks[series.rank].keeps_pace = true;
    return ranks;
}

// The ranks that have nothing but workers. `none` stands for the processes that have no rank.
std::set<uint32_t> orphaned_ranks(const Profile& profile) {
    const std::vector<Process>& processes = profile.processes;
    if (!any_in(processes, [](auto& one) { return one.is_child; })) return {};
    const std::map<uint32_t, RankMembers> ranks = members_by_rank(profile);
    std::optional<size_t> fewest;  // processes in a rank that keeps pace
    for (const auto& [rank, members] : ranks)
        if (rank != none && members.keeps_pace)
            fewest = std::min(members.processes, fewest.value_or(SIZE_MAX));

    std::set<uint32_t> orphaned;
    for (const auto& [rank, members] : ranks) {
        if (members.has_parent || members.processes == 0) continue;
        // Under a launcher that records, a main process is a child too. Only its absence tells.
        const bool lacks_one =
            rank != none && !members.keeps_pace && members.processes < fewest.value_or(0);
        if (!members.was_launched || lacks_one) orphaned.insert(rank);
    }
    return orphaned;
}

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

std::string verdict_of(const Profile& profile, const RankComparison& comparison) {
    const size_t ranks = comparison.ranks.size();
    if (ranks == 1) return "There is one rank, and nothing to compare it with.";
    if (!comparison.straggler)
        return "None of the " + format_count(ranks) + " ranks stands out as a straggler.";
    const Straggler& straggler = *comparison.straggler;
    const std::string lead = format_duration(straggler.lead);
    std::string text = formatted("The straggler is rank %u. ", straggler.rank);
    if (straggler.evidence == Evidence::slowest)
        text += "Its scopes take " + lead +
                " longer than the others'. No scope shows them waiting for it: name one after its "
                "collective, such as all_reduce or barrier.";
    else
        text += "The others wait for it: it spends " + lead +
                (straggler.evidence == Evidence::collectives
                     ? " less in collectives than they do."
                     : " less than they do in backward passes, where gradients are exchanged.");
    if (straggler.path == none) return text;
    return text + " It loses the most, " + format_duration(straggler.excess) + ", in " +
           printable(profile.paths.joined(straggler.path)) + '.';
}

void warn_of_orphans(Profile& profile) {
    const auto warn = [&](const std::string& text) {
        std::vector<std::string>& warnings = profile.warnings;
        if (std::count(warnings.begin(), warnings.end(), text) == 0) warnings.push_back(text);
    };
    std::set<uint32_t> ranks = orphaned_ranks(profile);
    if (ranks.erase(none))
        warn("The main process's file is missing: these are the figures of its workers alone.");
    if (ranks.empty()) return;
    std::string list;
    size_t count = 0;
    for (auto rank = ranks.begin(); rank != ranks.end() && count++ <= orphans_named; ++rank)
        list +=
            (list.empty() ? "" : ", ") + (count > orphans_named ? "..." : std::to_string(*rank));
    warn("The main process's file is missing for " +
         ((ranks.size() == 1 ? "rank " : "ranks ") + list) +
         ". Workers alone count in the totals, but are not compared with whole ranks.");
}

}  // namespace scopeline::detail
