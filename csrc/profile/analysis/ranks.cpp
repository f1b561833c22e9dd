#include "profile/analysis/ranks.hpp"

#include <algorithm>
#include <set>

#include "profile/analysis/steps.hpp"
#include "profile/analysis/waits.hpp"
#include "profile/lists.hpp"
#include "profile/roles.hpp"

namespace scopeline::detail {
namespace {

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
    const std::vector<bool> waits = waiting_paths(profile);
    for (const Entry& entry : profile.entries)
        if (waits[entry.path]) ranks[profile.threads[entry.thread].rank].keeps_pace = true;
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

// The GPU's times say how long a rank waited, where the host only queued the work.
void add_waits(std::map<uint32_t, RankSummary>& ranks, const Profile& profile) {
    std::vector<bool> waits = waiting_paths(profile);
    // A recording has timed its waits as scopes, and their kernels would count a second time.
    for (const Entry& entry : profile.entries)
        if (profile.threads[entry.thread].stream != none && !profile.processes.empty())
            waits[entry.path] = false;
    const auto is_on_gpu = [&](const Entry& entry) {
        return entry.measure.gpu || profile.threads[entry.thread].stream != none;
    };
    std::set<uint32_t> on_gpu;
    for (const Entry& entry : profile.entries)
        if (waits[entry.path] && is_on_gpu(entry))
            on_gpu.insert(profile.threads[entry.thread].rank);
    for (const Entry& entry : profile.entries) {
        if (!waits[entry.path]) continue;
        const auto rank = ranks.find(profile.threads[entry.thread].rank);
        if (rank == ranks.end() || (on_gpu.count(rank->first) && !is_on_gpu(entry))) continue;
        std::vector<WaitingScope>& scopes = rank->second.waits;
        auto scope = std::find_if(scopes.begin(), scopes.end(),
                                  [&](const WaitingScope& one) { return one.path == entry.path; });
        if (scope == scopes.end()) scope = scopes.insert(scope, {entry.path, false});
        scope->is_automatic =
            scope->is_automatic || (entry.category != none &&
                                    profile.categories[entry.category] == communication_category);
        scope->first_end = std::min(scope->first_end, entry.measure.first_end);
        const auto add = [&](const auto& measure) {
            scope->calls.merge(measure.finished);
            scope->in_steps += measure.total - measure.outside_steps;
        };
        entry.measure.gpu ? add(entry.measure.gpu) : add(entry.measure);
    }
}

}  // namespace

std::vector<RankSummary> summarise_ranks(const Profile& profile) {
    std::map<uint32_t, std::map<uint32_t, int64_t>> tracked;  // by rank and run
    for (const Thread& thread : profile.threads) {
        if (thread.rank == none) continue;
        int64_t& busiest = tracked[thread.rank][thread.run];
        busiest = std::max(busiest, thread.tracked);
    }
    // Workers never wait, so beside whole ranks they would pass for the straggler.
    auto whole = tracked;
    for (uint32_t rank : orphaned_ranks(profile)) whole.erase(rank);
    if (!whole.empty()) tracked = std::move(whole);

    const std::vector<Run> runs = runs_of(profile);
    std::map<uint32_t, RankSummary> ranks;
    for (const auto& [rank, by_run] : tracked) {
        RankSummary& summary = ranks.emplace(rank, RankSummary{rank}).first->second;
        for (const auto& [run, time] : by_run) {
            summary.wall += runs[run].wall;
            summary.tracked += std::clamp<int64_t>(time, 0, runs[run].wall);
        }
    }
    for (const Process& process : profile.processes)
        if (const auto rank = ranks.find(process.rank); rank != ranks.end()) {
            rank->second.host = process.host;
            rank->second.incomplete = rank->second.incomplete || process.incomplete;
        }
    for (const StepSeries& series : step_series_of(profile))
        if (const auto rank = ranks.find(series.rank); rank != ranks.end())
            rank->second.steps += series.times.calls;
    add_waits(ranks, profile);

    std::vector<RankSummary> list;
    for (auto& item : ranks) list.push_back(std::move(item.second));
    return list;
}

std::unordered_map<uint64_t, RankSpread> spreads_over(const std::vector<RankSummary>& ranks,
                                                      const Profile& profile) {
    std::unordered_map<uint32_t, size_t> positions;
    for (const RankSummary& rank : ranks) positions.emplace(rank.rank, positions.size());
    std::unordered_map<uint64_t, std::vector<const Entry*>> by_scope;
    for (const Entry& entry : profile.entries)
        if (const Thread& thread = profile.threads[entry.thread]; positions.count(thread.rank))
            by_scope[pair_key(entry.path, thread.stream != none)].push_back(&entry);

    std::unordered_map<uint64_t, RankSpread> spreads;
    for (const auto& [key, entries] : by_scope) {
        std::vector<std::optional<int64_t>> totals(ranks.size());
        const bool by_gpu =
            profile.for_gpu && any_in(entries, [](auto* one) { return bool(one->measure.gpu); });
        for (const Entry* entry : entries) {
            std::optional<int64_t>& total = totals[positions[profile.threads[entry->thread].rank]];
            total = total.value_or(0) + (by_gpu ? entry->measure.gpu.total : entry->measure.total);
        }
        RankSpread& spread = spreads[key];
        std::vector<double> present;
        for (size_t at = 0; at < totals.size(); ++at) {
            if (!totals[at]) continue;
            const uint32_t rank = ranks[at].rank;
            if (present.empty() || *totals[at] < spread.min)
                spread.min = *totals[at], spread.min_rank = rank;
            if (present.empty() || *totals[at] > spread.max)
                spread.max = *totals[at], spread.max_rank = rank;
            present.push_back(double(*totals[at]));
            spread.totals.emplace_back(rank, *totals[at]);
        }
        spread.ranks = uint32_t(present.size());
        spread.median = median_of(std::move(present));
    }
    return spreads;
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
