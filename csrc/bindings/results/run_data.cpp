#include "bindings/results/run_data.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "profile/analysis/processes.hpp"
#include "profile/analysis/ranks.hpp"
#include "profile/analysis/rows.hpp"
#include "profile/analysis/steps.hpp"

namespace scopeline::detail {
namespace {

using namespace nb::literals;
using Data = const ProfileData&;

template <class... Fields>
nb::object record(Fields&&... fields) {
    return nb::handle(reinterpret_cast<PyObject*>(&PyDict_Type))(std::forward<Fields>(fields)...);
}

template <class Value>
nb::object only_if(bool known, Value value) {
    return known ? nb::cast(value) : nb::none();
}

nb::object rank_or_none(uint32_t rank) { return only_if(rank != none, rank); }

nb::object rate_of(const StepSegment& segment) {
    return only_if(segment.sampled_time > 0,
                   double(segment.samples) * 1e9 / double(segment.sampled_time));
}

nb::list processes_of(Data data) {
    nb::list list;
    for (const Process& process : data.profile->processes)
        list.append(record("title"_a = title_of(process), "host"_a = to_str(process.host),
                           "pid"_a = process.pid, "rank"_a = rank_or_none(process.rank),
                           "family"_a = to_str(process.family), "is_child"_a = process.is_child,
                           "incomplete"_a = process.incomplete, "length_ns"_a = process.length,
                           "interval_ns"_a = process.interval,
                           "unix_start_ns"_a = process.unix_start));
    return list;
}

nb::list open_scopes_of(Data data) {
    nb::list list;
    for (const OpenScope& scope : data.profile->open_scopes)
        list.append(
            record("process"_a = scope.process, "thread"_a = to_str(scope.thread),
                   "path"_a = to_str(scope.path), "open"_a = scope.calls,
                   "open_ns"_a = scope.time / int64_t(std::min<uint64_t>(scope.calls, INT64_MAX)),
                   "innermost"_a = scope.innermost));
    return list;
}

nb::object series_record(const StepSeries& series, size_t most_segments) {
    nb::list segments, slowest;
    for (const StepSegment& segment : condensed(series.segments, most_segments))
        segments.append(record("first_step"_a = segment.first, "last_step"_a = segment.last,
                               "steps"_a = segment.steps, "total_ns"_a = segment.time,
                               "mean_ns"_a = double(segment.time) / double(segment.steps),
                               "samples_per_second"_a = rate_of(segment)));
    for (const SlowStep& step : series.slowest)
        slowest.append(record("first_step"_a = step.number, "last_step"_a = step.number,
                              "start_ns"_a = step.start, "total_ns"_a = step.duration));
    const std::vector<StepSegment> all = condensed(series.segments, 1);
    const StepSegment whole = all.empty() ? StepSegment() : all.front();
    const Distribution& times = series.times;
    const bool any = times.calls > 0;
    return record(
        "rank"_a = rank_or_none(series.rank), "steps"_a = times.calls, "skipped"_a = series.skipped,
        "first_step"_a = only_if(any, whole.first), "last_step"_a = only_if(any, whole.last),
        "total_ns"_a = times.sum, "mean_ns"_a = only_if(any, times.mean()),
        "min_ns"_a = only_if(any, times.min), "p50_ns"_a = only_if(any, times.percentile(50)),
        "p90_ns"_a = only_if(any, times.percentile(90)),
        "p99_ns"_a = only_if(any, times.percentile(99)), "max_ns"_a = only_if(any, times.max),
        "samples"_a = only_if(whole.sampled_time > 0, whole.samples),
        "samples_per_second"_a = rate_of(whole), "drift"_a = drift_of(series),
        "segments"_a = segments, "slowest"_a = slowest);
}

nb::list steps_of(Data data, size_t most_segments) {
    nb::list list;
    for (const StepSeries& series : step_series_of(*data.profile))
        list.append(series_record(series, std::max<size_t>(most_segments, 1)));
    return list;
}

nb::list scopes_in_steps(Data data, const Query& query) {
    nb::list list;
    for (const Row& row : select_rows(*data.profile, query)) {
        const Measure& measure = row.measure;
        const bool all_inside = measure.outside_steps == 0;
        if (!all_inside && measure.outside_steps >= measure.total) continue;
        list.append(record("path"_a = to_str(label_of(*data.profile, row, query.grouping)),
                           "device"_a = row.on_gpu ? "gpu" : "cpu",
                           "total_ns"_a = measure.total - measure.outside_steps,
                           "gpu_ns"_a = only_if(measure.gpu && all_inside, measure.gpu.total)));
    }
    return list;
}

nb::object straggler_record(const Profile& profile, const Straggler& straggler) {
    constexpr const char* evidence[] = {"collectives", "backward", "slowest"};
    const bool in_a_scope = straggler.path != none;
    return record(
        "rank"_a = straggler.rank, "evidence"_a = evidence[size_t(straggler.evidence)],
        "lead_ns"_a = straggler.lead, "excess_ns"_a = straggler.excess,
        "path"_a = in_a_scope ? to_str(profile.paths.joined(straggler.path)) : nb::none());
}

nb::object ranks_of(Data data, const Query& query) {
    const Profile& profile = *data.profile;
    const RankComparison comparison = compare_ranks(profile);
    nb::list ranks, scopes;
    for (const RankSummary& rank : comparison.ranks)
        ranks.append(record(
            "rank"_a = rank.rank, "host"_a = rank.host.empty() ? nb::none() : to_str(rank.host),
            "wall_ns"_a = rank.wall, "tracked_ns"_a = rank.tracked,
            "steps"_a = only_if(rank.steps > 0, rank.steps), "waiting_ns"_a = rank.waiting));
    for (const Row& row : select_rows(profile, query)) {
        const auto found = comparison.scopes.find(pair_key(row.path, row.on_gpu));
        if (found == comparison.scopes.end()) continue;
        const RankSpread& spread = found->second;
        scopes.append(record(
            "path"_a = to_str(profile.paths.joined(row.path)),
            "device"_a = row.on_gpu ? "gpu" : "cpu", "ranks"_a = spread.ranks,
            "min_ns"_a = spread.min, "median_ns"_a = spread.median, "max_ns"_a = spread.max,
            "min_rank"_a = spread.min_rank, "max_rank"_a = spread.max_rank,
            "totals"_a =
                nb::bytes(spread.totals.data(), spread.totals.size() * sizeof spread.totals[0])));
    }
    const auto& straggler = comparison.straggler;
    return record("ranks"_a = ranks, "scopes"_a = scopes, "by_gpu"_a = profile.for_gpu,
                  "straggler"_a = straggler ? straggler_record(profile, *straggler) : nb::none(),
                  "clock_uncertainty_ns"_a = alignment_of(profile).error,
                  "clock_note"_a = alignment_note(profile));
}

// For a snapshot, which is never expected to be final.
ProfileData as_running(Data data) {
    auto profile = std::make_shared<Profile>(*data.profile);
    profile->dropped.erase(incomplete_key);
    profile->open_scopes.clear();
    for (Process& process : profile->processes) process.incomplete = false;
    return {profile};
}

}  // namespace

void bind_run_data(nb::class_<ProfileData>& type) {
    type.def("processes", processes_of)
        .def("open_scopes", open_scopes_of)
        .def("step_series", steps_of)
        .def("scopes_in_steps", scopes_in_steps)
        .def("ranks", ranks_of)
        .def("as_running", as_running)
        .def("as_rank", [](Data data, uint32_t rank, uint32_t size, int64_t offset, int64_t error) {
            return ProfileData{
                std::make_shared<Profile>(as_rank(*data.profile, rank, size, offset, error))};
        });
}

}  // namespace scopeline::detail
