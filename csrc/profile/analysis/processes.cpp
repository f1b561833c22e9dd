#include "profile/analysis/processes.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/text.hpp"
#include "profile/spans.hpp"

namespace scopeline::detail {
namespace {

// Pairing the counter with the host's clock is good to tens of nanoseconds.
constexpr int64_t error_on_one_host = 1000;
constexpr size_t open_scopes_named = 3;

bool belong_together(const std::vector<Profile>& profiles) {
    std::set<uint32_t> ranks{none};
    bool distinct_ranks = true, followed = true;
    for (const Profile& profile : profiles) {
        if (profile.processes.empty()) return false;
        const Process& first = profile.processes.front();
        distinct_ranks = distinct_ranks && ranks.insert(first.rank).second;
        followed = followed && !first.family.empty();
    }
    return distinct_ranks || followed;
}

// A launcher has the rank of whatever started it, such as Slurm, and numbers its own ranks anew.
void take_ranks_from_launchers(Profile& whole) {
    std::map<std::string, const Process*> parents;
    for (const Process& process : whole.processes)
        if (!process.is_child && process.rank != none && process.rank_from != rank_from_library)
            parents.emplace(process.family, &process);
    std::set<uint32_t> stepping_runs, launching_runs;
    for (const Thread& thread : whole.threads)
        if (thread.is_stepping) stepping_runs.insert(thread.run);
    std::map<std::string, std::string> places;  // of launchers, by family
    for (const Process& child : whole.processes) {
        const auto found = parents.find(child.family);
        if (found == parents.end() || child.rank == none) continue;
        const Process& parent = *found->second;
        if ((child.world_size != parent.world_size || child.rank_from != parent.rank_from) &&
            !stepping_runs.count(parent.run))
            places.emplace(child.family, parent.place());
    }
    for (Process& process : whole.processes) {
        const auto place = places.find(process.family);
        if (place == places.end() || process.place() != place->second) continue;
        process.rank = none;
        launching_runs.insert(process.run);
    }
    for (Thread& thread : whole.threads)
        if (launching_runs.count(thread.run)) thread.rank = none;
    for (SampledThread& sampled : whole.samples)
        if (launching_runs.count(sampled.thread.run)) sampled.thread.rank = none;
}

// For each run, the one that it becomes part of.
std::vector<uint32_t> leading_runs(Profile& whole) {
    std::vector<uint32_t> leaders(whole.runs.size());
    std::iota(leaders.begin(), leaders.end(), 0);
    std::map<std::pair<std::string, uint32_t>, const Process*> leads;
    for (const Process& process : whole.processes)
        if (!process.is_child) leads.try_emplace({process.family, process.rank}, &process);
    for (const Process& child : whole.processes) {
        if (!child.is_child) continue;
        const Process& lead = *leads.try_emplace({child.family, child.rank}, &child).first->second;
        leaders[child.run] = lead.run;
        if (!lead.is_child || lead.run == child.run) continue;
        // With no parent to go by, the run lasts as long as any of them.
        Run &run = whole.runs[lead.run], &other = whole.runs[child.run];
        const int64_t end = std::max(run.start + run.wall, other.start + other.wall);
        run.start = std::min(run.start, other.start);
        run.wall = end - run.start;
    }
    // One step is enough, but for files that were made by hand.
    for (uint32_t run = 0; run < leaders.size(); ++run)
        if (leaders[leaders[run]] != leaders[run]) leaders[run] = run;
    return leaders;
}

// One that only starts the ranks would dilute their percentages.
void discount_launchers(Profile& whole) {
    std::vector<bool> has_threads(whole.runs.size());
    for (const Thread& thread : whole.threads) has_threads[thread.run] = true;
    std::set<std::string> at_work;
    for (const Process& process : whole.processes)
        if (process.is_child && has_threads[process.run]) at_work.insert(process.family);
    for (const Process& process : whole.processes)
        if (!has_threads[process.run] && at_work.count(process.family))
            whole.runs[process.run].wall = 0;
    // So would one that has a file only because it was sampled.
    for (const SampledThread& sampled : whole.samples)
        if (!has_threads[sampled.thread.run] && !whole.threads.empty())
            whole.runs[sampled.thread.run].wall = 0;
}

}  // namespace

std::optional<std::vector<int64_t>> start_offsets(const std::vector<Profile>& profiles) {
    if (!belong_together(profiles)) return std::nullopt;
    std::map<std::string, int64_t> boot_times;
    std::vector<int64_t> starts;
    for (const Profile& profile : profiles) {
        const Process& first = profile.processes.front();
        const int64_t own = first.unix_start - first.monotonic_start;
        const int64_t booted =
            first.boot.empty() ? own : boot_times.try_emplace(first.boot, own).first->second;
        const int64_t start = std::clamp<int64_t>(booted + first.monotonic_start, 0, longest_time);
        starts.push_back(start - first.start);
    }
    const int64_t earliest = *std::min_element(starts.begin(), starts.end());
    for (int64_t& start : starts) start -= earliest;
    return starts;
}

void append_processes(Profile& whole, Profile& part, int64_t shift, uint32_t runs) {
    for (OpenScope& scope : part.open_scopes) {
        scope.process += uint32_t(whole.processes.size());
        whole.open_scopes.push_back(std::move(scope));
    }
    for (Standing& standing : part.standings) {
        standing.process += uint32_t(whole.processes.size());
        whole.standings.push_back(std::move(standing));
    }
    for (Resources& resources : part.resources) {
        resources.process += uint32_t(whole.processes.size());
        whole.resources.push_back(std::move(resources));
    }
    for (Process& process : part.processes) {
        process.run += runs;
        add_time(process.start, shift);
        whole.processes.push_back(std::move(process));
    }
    for (StepSeries& series : part.step_series) {
        for (SlowStep& step : series.slowest) add_time(step.start, shift);
        whole.step_series.push_back(std::move(series));
    }
}

void join_children(Profile& whole) {
    take_ranks_from_launchers(whole);
    const std::vector<uint32_t> leaders = leading_runs(whole);
    std::vector<uint32_t> numbers(leaders.size());
    std::vector<Run> runs;
    for (uint32_t run = 0; run < leaders.size(); ++run) {
        if (leaders[run] != run) continue;
        numbers[run] = uint32_t(runs.size());
        runs.push_back(whole.runs[run]);
    }
    whole.runs = std::move(runs);
    for (Thread& thread : whole.threads) thread.run = numbers[leaders[thread.run]];
    for (SampledThread& one : whole.samples) one.thread.run = numbers[leaders[one.thread.run]];
    for (Process& process : whole.processes) process.run = numbers[leaders[process.run]];
    for (CounterSeries& counter : whole.counters) counter.run = numbers[leaders[counter.run]];
    discount_launchers(whole);
    whole.wall = 0;
    for (const Run& run : whole.runs) add_time(whole.wall, run.wall);
}

Profile as_rank(Profile profile, uint32_t rank, uint32_t world_size, int64_t offset,
                int64_t error) {
    for (Thread& thread : profile.threads) thread.rank = rank;
    for (SampledThread& sampled : profile.samples) sampled.thread.rank = rank;
    for (Step& step : profile.steps) step.rank = rank;
    for (StepSeries& series : profile.step_series) series.rank = rank;
    for (CounterSeries& counter : profile.counters) counter.rank = rank;
    for (DeviceUsage& usage : profile.devices) usage.rank = rank;
    for (Process& process : profile.processes) {
        process.rank = rank;
        process.world_size = world_size;
        process.unix_start -= offset;
        process.clock_error = error;
    }
    return profile;
}

Alignment alignment_of(const Profile& profile) {
    std::set<std::string> hosts, boots;
    int64_t largest = 0;
    bool all_known = true;
    for (const Process& process : profile.processes) {
        hosts.insert(process.host);
        boots.insert(process.boot.empty() ? process.host : process.boot);
        all_known = all_known && process.clock_error;
        largest = std::max(largest, process.clock_error.value_or(0));
    }
    if (hosts.empty()) return {};
    if (boots.size() == 1) return {1, error_on_one_host};
    return {std::max(hosts.size(), boots.size()),
            all_known ? std::optional(2 * largest) : std::nullopt};
}

std::string alignment_note(const Profile& profile) {
    const auto [hosts, error] = alignment_of(profile);
    const std::string unaffected = " Durations do not depend on it.";
    if (hosts == 0)
        return "Events are placed by each file's own clock, with an unknown uncertainty." +
               unaffected;
    if (hosts == 1)
        return "All processes share one host's clock: the uncertainty is under " +
               format_duration(double(*error)) + '.';
    const std::string placed =
        "Events are placed by the clocks of " + format_count(hosts) + " hosts, with an ";
    if (!error) return placed + "unknown uncertainty: not all are synchronised." + unaffected;
    return placed + "uncertainty of up to " + format_duration(double(*error)) + '.' + unaffected;
}

std::string title_of(const Process& process) {
    return rank_prefix(process.rank) + "pid " + std::to_string(process.pid);
}

std::optional<std::string> incomplete_warning(const Profile& profile) {
    const auto counter = profile.dropped.find(incomplete_key);
    if (counter == profile.dropped.end()) return std::nullopt;
    const auto first = std::find_if(profile.processes.begin(), profile.processes.end(),
                                    [](const Process& process) { return process.incomplete; });
    std::string text = "This profile is incomplete: ";
    if (counter->second == 1 && first != profile.processes.end())
        text += title_of(*first) + " had not stopped at its last checkpoint, " +
                format_duration(double(first->length)) + " in.";
    else
        text += "the last checkpoint came before the stop in " + format_count(counter->second) +
                " of its processes.";

    std::vector<const OpenScope*> open;
    for (const OpenScope& scope : profile.open_scopes)
        if (scope.innermost) open.push_back(&scope);
    const auto age = [](const OpenScope* scope) {
        return double(scope->time) / double(scope->calls);
    };
    std::stable_sort(open.begin(), open.end(),
                     [&](auto* left, auto* right) { return age(left) > age(right); });
    for (size_t at = 0; at < std::min(open.size(), open_scopes_named); ++at) {
        text += (at ? "; " : " Open then: ") + open[at]->path + " for " +
                format_duration(age(open[at]));
        if (profile.processes.size() > 1)
            text += " (" + title_of(profile.processes[open[at]->process]) + ')';
    }
    if (open.size() > open_scopes_named) text += "; the open view lists all";
    return open.empty() ? text : text + '.';
}

}  // namespace scopeline::detail
