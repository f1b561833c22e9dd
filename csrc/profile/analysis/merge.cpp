#include "profile/analysis/merge.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "os/memory.hpp"
#include "profile/analysis/device_usage.hpp"
#include "profile/analysis/processes.hpp"
#include "profile/analysis/slow_calls.hpp"
#include "profile/spans.hpp"

namespace scopeline::detail {
namespace {

// The earliest start, if the profiles are different ranks of one job.
std::optional<int64_t> shared_origin(const std::vector<Profile>& profiles) {
    std::set<uint32_t> ranks{none};
    int64_t origin = INT64_MAX;
    for (const Profile& profile : profiles) {
        if (!profile.origin || profile.threads.empty()) return std::nullopt;
        if (!ranks.insert(profile.threads.front().rank).second) return std::nullopt;
        origin = std::min(origin, *profile.origin);
    }
    return origin;
}

void append(Profile& whole, Profile part, int64_t shift) {
    const auto threads = uint32_t(whole.threads.size()), streams = uint32_t(whole.streams.size()),
               runs = uint32_t(whole.runs.size());
    const auto shifted = [shift](int64_t time, int64_t length = 0) {
        int64_t end = shift;
        add_time(end, std::max<int64_t>(time + length, 0));
        return time + shift;
    };
    give_guards_their_trees(part);
    for (SlowCall& call : part.slow_calls) {
        call.start = shifted(call.start, call.duration);
        whole.slow_calls.push_back(std::move(call));
    }
    if (!part.slow_calls.empty()) keep_slowest(whole.slow_calls);
    for (DeviceUsage& usage : device_usage(part)) {
        for (auto* times : {&usage.causes, &usage.longest_gaps})
            for (IdleTime& time : *times) time.start = shifted(time.start);
        whole.devices.push_back(std::move(usage));
    }
    for (const Run& run : runs_of(part))
        whole.runs.push_back({shifted(run.start, run.wall), run.wall});
    add_time(whole.wall, part.wall);
    append_processes(whole, part, shift, runs);

    const std::vector<uint32_t> paths = whole.paths.intern_all(part.paths);
    whole.details.append(std::move(part.details), paths, threads, shift);
    std::vector<uint32_t> categories;
    for (const std::string& category : part.categories)
        categories.push_back(category_number(whole, category));
    for (Stream& stream : part.streams) whole.streams.push_back(std::move(stream));
    for (Thread& thread : part.threads) {
        thread.run += runs;
        if (thread.stream != none) thread.stream += streams;
        whole.threads.push_back(std::move(thread));
    }
    for (Entry& entry : part.entries)
        whole.entries.push_back({paths[entry.path], entry.thread + threads,
                                 std::move(entry.measure),
                                 entry.category == none ? none : categories[entry.category]});
    for (SampledThread& sampled : part.samples) {
        sampled.thread.run += runs;
        if (sampled.timed != none) sampled.timed += threads;
        for (SampledScope& scope : sampled.scopes) {
            scope.path = paths[scope.path];
            if (scope.category != none) scope.category = categories[scope.category];
        }
        whole.samples.push_back(std::move(sampled));
    }
    for (const Event& event : part.events)
        whole.events.push_back(
            {shifted(event.start, event.duration), event.duration, paths[event.path],
             event.thread + threads, event.track, event.open,
             event.stream == none ? none : event.stream + streams,
             event.category < as_its_path ? categories[event.category] : event.category});
    for (const Step& step : part.steps)
        whole.steps.push_back({step.number, shifted(step.start, step.duration), step.duration,
                               step.rank, step.waiting});
    for (CounterSeries& counter : part.counters) {
        counter.run += runs;
        for (auto& sample : counter.samples) sample.first = shifted(sample.first);
        whole.counters.push_back(std::move(counter));
    }
    for (const auto& [cause, count] : part.dropped) whole.dropped[cause] += count;
    whole.warnings.insert(whole.warnings.end(), part.warnings.begin(), part.warnings.end());
}

std::vector<std::string> with_repeats_counted(const std::vector<std::string>& warnings) {
    std::map<std::string, size_t> counts;
    for (const std::string& warning : warnings) ++counts[warning];
    std::vector<std::string> distinct;
    for (const std::string& warning : warnings)
        if (const size_t count = std::exchange(counts[warning], 0))
            distinct.push_back(count == 1
                                   ? warning
                                   : "In each of " + std::to_string(count) + " files: " + warning);
    return distinct;
}

}  // namespace

Profile merge_profiles(std::vector<Profile> profiles) {
    if (profiles.size() == 1) return std::move(profiles.front());
    Profile whole{};
    const auto has_other_guard = [&](const Profile& one) { return one.guard != profiles[0].guard; };
    if (profiles.at(0).guard && !any_in(profiles, has_other_guard))
        whole.guard.emplace(*profiles[0].guard);
    whole.clock = profiles.front().clock;
    whole.origin = shared_origin(profiles);
    whole.disabled = true;
    size_t events = 0, entries = 0;
    for (const Profile& part : profiles)
        events += part.events.size(), entries += part.entries.size();
    whole.events.reserve(events);
    prefer_huge_pages(whole.events.data(), events * sizeof(Event));
    whole.entries.reserve(entries);
    constexpr size_t entries_between_trims = 100'000;
    size_t next_trim = entries_between_trims;
    const std::optional<std::vector<int64_t>> offsets = start_offsets(profiles);
    for (Profile& part : profiles) {
        if (part.clock != whole.clock) whole.clock = "unknown";
        whole.disabled = whole.disabled && part.disabled;
        whole.world_size = std::max(whole.world_size, part.world_size);
        whole.for_gpu = whole.for_gpu || part.for_gpu;
        int64_t shift = 0;
        if (whole.origin) add_time(shift, *part.origin - *whole.origin);
        if (offsets) add_time(shift, (*offsets)[size_t(&part - profiles.data())]);
        append(whole, std::move(part), shift);
        if (whole.entries.size() < next_trim) continue;
        next_trim = whole.entries.size() + entries_between_trims;
        trim_heap();  // what the parts give up is too scattered for the whole to use
    }
    join_children(whole);
    whole.devices = added_up(whole.devices);
    whole.warnings = with_repeats_counted(whole.warnings);
    check_sums(whole);
    return whole;
}

void check_sums(const Profile& profile) {
    const auto largest = [](const auto& measure) {
        return std::max(
            {std::abs(measure.total), std::abs(measure.self), std::abs(measure.finished.sum)});
    };
    int64_t host = 0, gpu = 0, outside_steps = 0;
    for (const Entry& entry : profile.entries) {
        const Measure& measure = entry.measure;
        add_time(host, largest(measure));
        add_time(gpu, largest(measure.gpu));
        add_time(outside_steps, measure.outside_steps);
        add_time(outside_steps, measure.gpu.outside_steps);
    }
    host = gpu = 0;
    for (const ShapeEntry& entry : profile.details.shapes) {
        add_time(host, entry.host.total);
        add_time(gpu, entry.gpu.total);
    }
}

}  // namespace scopeline::detail
