// A profile's threads, processes and steps.
#include <nanobind/stl/vector.h>

#include "bindings/results/profile_data.hpp"
#include "bindings/results/records.hpp"
#include "profile/analysis/processes.hpp"
#include "profile/analysis/rows.hpp"
#include "profile/analysis/steps.hpp"
#include "profile/analysis/waits.hpp"

namespace scopeline::detail {
namespace {

using Data = const ProfileData&;

// Those that were only sampled come last.
nb::list thread_records(Data data) {
    static RecordType record("scopeline.Thread");
    const auto record_of = [](const Thread& thread, bool is_timed = true) {
        return record("title"_f = title_of(thread), "rank"_f = unless_none(thread.rank),
                      "name"_f = thread.name, "process"_f = thread.process, "run"_f = thread.run,
                      "device"_f = device_name(thread.stream != none), "is_timed"_f = is_timed,
                      "is_stepping"_f = thread.is_stepping);
    };
    nb::list threads = list_of(data.profile->threads, record_of);
    for (const SampledThread& sampled : data.profile->samples)
        if (sampled.timed == none) threads.append(record_of(sampled.thread, false));
    return threads;
}

// Unmerged, and with all their figures: what findings and sampled functions are worked out from.
// `ranks` keeps theirs alone.
nb::list entry_records(Data data, const std::optional<std::vector<uint32_t>>& ranks) {
    static RecordType record("scopeline.Entry");
    const Profile& profile = *data.profile;
    const auto is_wanted = [&](const Thread& thread) {
        return !ranks || std::count(ranks->begin(), ranks->end(), thread.rank) > 0;
    };
    const auto record_of = [&](const Entry& entry) {
        const Measure& measure = entry.measure;
        return record(
            "thread"_f = entry.thread, "path"_f = entry.path,
            "category"_f = entry.category == none ? "" : profile.categories[entry.category],
            "calls"_f = measure.finished.calls, "total_ns"_f = measure.total,
            "self_ns"_f = measure.self, "outside_steps_ns"_f = measure.outside_steps,
            "quick_ns"_f = measure.finished.calls ? measure.finished.percentile(10) : 0,
            "gpu_calls"_f = measure.gpu.finished.calls, "gpu_ns"_f = measure.gpu.total,
            "gpu_outside_steps_ns"_f = measure.gpu.outside_steps,
            "figures"_f = figure_tuples(measure.figures));
    };
    nb::list entries;
    for (const Entry& entry : profile.entries)
        if (is_wanted(profile.threads[entry.thread])) entries.append(record_of(entry));
    auto next_thread = uint32_t(profile.threads.size());
    for (const SampledThread& sampled : profile.samples) {
        const uint32_t thread = sampled.timed == none ? next_thread++ : sampled.timed;
        if (!is_wanted(sampled.thread)) continue;
        for (const SampledScope& scope : sampled.scopes) {
            Entry entry{scope.path, thread, {}, scope.category};
            entry.measure.figures = scope.figures;
            entries.append(record_of(entry));
        }
    }
    return entries;
}

RecordFields process_identity_fields(const Process& process) {
    return RecordFields::of("title"_f = title_of(process), "host"_f = process.host,
                            "pid"_f = process.pid, "rank"_f = unless_none(process.rank));
}

nb::list process_records(Data data) {
    static RecordType record("scopeline.Process");
    return list_of(data.profile->processes, [](const Process& process) {
        return record(process_identity_fields(process), "family"_f = process.family,
                      "is_child"_f = process.is_child, "incomplete"_f = process.incomplete,
                      "length_ns"_f = process.length, "interval_ns"_f = process.interval,
                      "unix_start_ns"_f = process.unix_start,
                      "end_ns"_f = process.start + process.length, "idle_ns"_f = process.idle,
                      "has_last_word"_f = process.has_last_word, "boot"_f = process.boot,
                      "pid_space"_f = process.pid_space);
    });
}

nb::list open_scope_records(Data data) {
    static RecordType record("scopeline.OpenScope");
    return list_of(data.profile->open_scopes, [&](const OpenScope& scope) {
        return record(
            process_identity_fields(data.profile->processes.at(scope.process)),
            "thread_name"_f = scope.thread, "path"_f = scope.path, "open"_f = scope.calls,
            "open_ns"_f = scope.time / int64_t(std::min<uint64_t>(scope.calls, INT64_MAX)),
            "innermost"_f = scope.innermost, "process"_f = scope.process,
            "is_main"_f = scope.is_main,
            "is_named_as_wait"_f = is_named_as_wait(scope.path.substr(scope.path.rfind('/') + 1)));
    });
}

nb::list standing_records(Data data) {
    static RecordType record("scopeline.Standing"), loop("scopeline.StepLoop"),
        group("scopeline.GroupProgress");
    const auto loop_of = [](const StepLoop& one) {
        return loop("function"_f = one.function, "file"_f = one.file,
                    "first_line"_f = one.first_line, "last_line"_f = one.last_line);
    };
    const auto group_of = [](const GroupProgress& one) {
        return group("name"_f = one.name, "ranks"_f = one.ranks, "entered"_f = one.entered,
                     "awaited"_f = one.awaited, "latest"_f = list_of(one.latest, to_str));
    };
    return list_of(data.profile->standings, [&](const Standing& one) {
        return record("process"_f = one.process, "last_step"_f = one.last_step,
                      "has_automatic_steps"_f = one.has_automatic_steps,
                      "since_step_ns"_f = one.since_step, "stack"_f = one.stack,
                      "stack_age_ns"_f = one.stack_age, "loops"_f = list_of(one.loops, loop_of),
                      "groups"_f = list_of(one.groups, group_of));
    });
}

nb::object sample_rate(const StepSegment& segment) {
    return only_if(segment.sampled_time > 0,
                   double(segment.samples) * 1e9 / double(segment.sampled_time));
}

nb::object series_record(const StepSeries& series, size_t most_periods) {
    static RecordType record("scopeline.StepSeries"), period("scopeline.Period"),
        slow("scopeline.SlowStep"), sample("scopeline.StepSample");
    const nb::object rank = unless_none(series.rank);
    const auto period_of = [&](const StepSegment& one) {
        return period("kind"_f = "period", "rank"_f = rank, "first_step"_f = one.first,
                      "last_step"_f = one.last, "steps"_f = one.steps, "total_ns"_f = one.time,
                      "mean_ns"_f = double(one.time) / double(one.steps),
                      "samples_per_second"_f = sample_rate(one),
                      "waiting_ns"_f = only_if(series.has_waits, one.waiting),
                      "resident_bytes"_f = only_if(one.resident > 0, one.resident));
    };
    const auto slow_step = [&](const SlowStep& one) {
        return slow("kind"_f = "slow", "rank"_f = rank, "first_step"_f = one.number,
                    "last_step"_f = one.number, "start_ns"_f = one.start,
                    "total_ns"_f = one.duration,
                    "waiting_ns"_f = only_if(series.has_waits, one.waiting));
    };
    nb::dict itemised;
    for (const StepWaits& step : series.itemised) itemised[nb::int_(step.number)] = step.waits;
    const std::vector<StepSegment> all = condensed(series.segments, 1);
    const StepSegment whole = all.empty() ? StepSegment() : all.front();
    const bool any = series.times.calls > 0;
    const std::optional<double> drift = drift_of(series);
    return record(
        "kind"_f = "steps", "rank"_f = rank, "first_step"_f = only_if(any, whole.first),
        "last_step"_f = only_if(any, whole.last), "steps"_f = series.times.calls,
        "skipped"_f = series.skipped, "total_ns"_f = series.times.sum, statistics_of(series.times),
        "samples"_f = only_if(whole.sampled_time > 0, whole.samples),
        "samples_per_second"_f = sample_rate(whole),
        "tokens"_f = only_if(series.token_time > 0, series.tokens),
        "tokens_per_second"_f =
            only_if(series.token_time > 0, double(series.tokens) * 1e9 / double(series.token_time)),
        "warm_up_steps"_f = series.warm_up, "start_up_ns"_f = series.start_up,
        "workers"_f = series.workers, "waiting_ns"_f = only_if(series.has_waits, whole.waiting),
        "sample"_f = sample("numbers"_f = array_of(series.sample.numbers),
                            "durations"_f = array_of(series.sample.durations),
                            "waits"_f = array_of(series.sample.waits), "itemised"_f = itemised),
        "drift_percent"_f = only_if(drift.has_value(), 100 * drift.value_or(0)),
        "periods"_f = list_of(condensed(series.segments, most_periods), period_of),
        "slowest"_f = list_of(series.slowest, slow_step));
}

nb::list series_records(Data data, size_t most_periods) {
    return list_of(step_series_of(*data.profile), [&](const StepSeries& series) {
        return series_record(series, std::max<size_t>(most_periods, 1));
    });
}

nb::list scopes_in_steps(Data data, Query query) {
    query.in_steps = true;
    static RecordType record("scopeline.ScopeInSteps");
    double steps = 0, time = 0;
    for (const StepSeries& series : step_series_of(*data.profile))
        steps += double(series.times.calls), time += double(series.times.sum);
    nb::list list;
    if (steps == 0) return list;
    for (const Row& row : select_rows(*data.profile, query)) {
        const Measure& measure = row.measure;
        const bool all_inside = measure.outside_steps == 0;
        const int64_t total = measure.total - measure.outside_steps;
        if (!all_inside && total <= 0) continue;
        const bool knows_gpu = measure.gpu && (all_inside || measure.gpu.outside_steps > 0);
        list.append(record(
            "kind"_f = "scope", "path"_f = label_of(*data.profile, row, query.grouping),
            "device"_f = device_name(row.on_gpu), "total_ns"_f = total,
            "mean_ns"_f = double(total) / steps,
            "gpu_mean_ns"_f = only_if(
                knows_gpu, (double(measure.gpu.total) - double(measure.gpu.outside_steps)) / steps),
            "percent"_f = 100 * double(total) / std::max(time, 1.0)));
    }
    const std::optional<int64_t> rest = untracked_in_steps(*data.profile);
    if (rest && !query.filters())
        list.append(record("kind"_f = "untracked", "path"_f = "(untracked)",
                           "device"_f = device_name(false), "total_ns"_f = *rest,
                           "mean_ns"_f = double(*rest) / steps, "gpu_mean_ns"_f = nb::none(),
                           "percent"_f = 100 * double(*rest) / std::max(time, 1.0)));
    return list;
}

// For a snapshot, which is never expected to be final.
ProfileData as_running(Data data) {
    auto profile = std::make_shared<Profile>(*data.profile);
    profile->dropped.erase(incomplete_key);
    profile->open_scopes.clear();
    profile->standings.clear();
    for (Process& process : profile->processes) process.incomplete = false;
    return {profile};
}

}  // namespace

void bind_run_data(nb::class_<ProfileData>& type) {
    type.def_prop_ro("threads", thread_records)
        .def("entries", entry_records, nb::arg("ranks") = nb::none())
        .def("processes", process_records)
        .def("open_scopes", open_scope_records)
        .def("step_series", series_records)
        .def("scopes_in_steps", scopes_in_steps)
        .def("standings", standing_records)
        .def("as_running", as_running)
        .def("as_rank", [](Data data, uint32_t rank, uint32_t size, int64_t offset, int64_t error) {
            return ProfileData{
                std::make_shared<Profile>(as_rank(*data.profile, rank, size, offset, error))};
        });
}

}  // namespace scopeline::detail
