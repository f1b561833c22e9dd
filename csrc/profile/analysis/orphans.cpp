#include "profile/analysis/orphans.hpp"

#include <algorithm>

#include "profile/analysis/activities.hpp"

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
    const std::vector<Activity> activities = activities_of(profile.paths);
    for (const Entry& entry : profile.entries)
        if (activities[entry.path] != Activity::work)
            ranks[profile.threads[entry.thread].rank].keeps_pace = true;
    for (const StepSeries& series : profile.step_series) ranks[series.rank].keeps_pace = true;
    return ranks;
}

}  // namespace

std::set<uint32_t> orphaned_ranks(const Profile& profile) {
    const std::vector<Process>& processes = profile.processes;
    if (std::none_of(processes.begin(), processes.end(), [](auto& one) { return one.is_child; }))
        return {};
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
