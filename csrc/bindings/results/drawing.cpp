#include "bindings/results/drawing.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/results/profile_data.hpp"
#include "format/writer/lanes.hpp"
#include "profile/analysis/fold.hpp"
#include "profile/analysis/row_names.hpp"
#include "profile/buckets.hpp"
#include "profile/losses.hpp"
#include "profile/spans.hpp"

namespace scopeline::detail {
namespace {

constexpr uint32_t most_bars = 40;

// The first bucket, the buckets in each bar, and the calls in each bar.
nb::object bars_of(const Histogram& histogram) {
    if (histogram.empty()) return nb::none();
    const uint32_t first = histogram.front().first, span = histogram.back().first - first;
    const uint32_t width = span / most_bars + 1;
    std::vector<uint64_t> calls(span / width + 1);
    for (const auto& [bucket, count] : histogram) calls[(bucket - first) / width] += count;
    return nb::make_tuple(first, width, calls);
}

std::vector<double> bucket_edges() {
    std::vector<double> edges;
    for (uint32_t bucket = 0; bucket < bucket_limit + bucket_limit / most_bars + 2; ++bucket)
        edges.push_back(bucket_lowest(bucket));
    return edges;
}

nb::dict figures_of(const Profile& profile, const Folded& item, bool gpu) {
    const Measure& measure = item.row.measure;
    const Distribution& finished = gpu ? measure.gpu.finished : measure.finished;
    const int64_t total = gpu ? measure.gpu.total : measure.total;
    nb::dict row;
    row["path"] = int32_t(item.row.path);
    if (!item.row.module_name.empty()) row["name"] = to_str(item.row.module_name);
    row["calls"] = finished.calls;
    row["total"] = total;
    row["self"] = gpu ? measure.gpu.self : measure.self;
    row["percent"] = percent_of_wall(profile, total);
    if (item.hidden > 0) row["hidden"] = item.hidden;
    if (!gpu && measure.open > 0) row["open"] = measure.open;
    if (item.hidden > 0 || finished.calls == 0) return row;
    if (!gpu && measure.own_cost > 0) row["ownCost"] = int64_t(measure.own_cost);
    row["min"] = finished.min;
    row["max"] = finished.max;
    row["mean"] = finished.mean();
    row["std"] = finished.deviation();
    if (finished.histogram.empty()) return row;
    row["p50"] = finished.percentile(50);
    row["p90"] = finished.percentile(90);
    row["p99"] = finished.percentile(99);
    row["bars"] = bars_of(finished.histogram);
    return row;
}

// The lines of the time line, with the GPU's figures if the query goes by those.
nb::list folded_rows(const ProfileData& data, const Query& query, size_t top) {
    const Profile& profile = *data.profile;
    std::vector<Row> rows = select_rows(profile, query);
    const auto unmeasured = [&](const Row& row) { return query.by_gpu && !row.measure.gpu; };
    rows.erase(std::remove_if(rows.begin(), rows.end(), unmeasured), rows.end());
    nb::list figures;
    for (const Folded& item : fold_tail(profile.paths, std::move(rows), query, top))
        figures.append(figures_of(profile, item, query.by_gpu));
    return figures;
}

// _PLACED, in _html/timeline.py.
struct Placed {
    int64_t start;
    int64_t duration;
    uint32_t path;
    uint32_t lane;
    uint32_t depth;
    uint32_t open;
};

nb::tuple lane_of(const Profile& profile, const Lane& lane, bool is_extra) {
    const Thread& thread = profile.threads[lane.thread];
    std::string title = title_of(thread);
    const bool queued = lane.stream != none && lane.stream != thread.stream;
    if (queued) title += ", " + profile.streams[lane.stream].name;
    if (is_extra) title += " (concurrent)";
    return nb::make_tuple(to_str(title), thread.stream != none ? "kernels"
                                         : queued              ? "gpu"
                                                               : "host");
}

// The lanes that a saved file has, and their events in order of start.
nb::tuple placed_events(const ProfileData& data) {
    std::vector<Event> events = data.profile->events;
    sort_by_stack(events);
    const LanePlan plan = plan_lanes(events);
    std::vector<Placed> placed;
    placed.reserve(events.size());
    for (size_t at = 0; at < events.size(); ++at) {
        const Event& event = events[at];
        placed.push_back(
            {event.start, event.duration, event.path, plan.lane_of[at], 0, event.open});
    }
    std::stable_sort(placed.begin(), placed.end(), [](const Placed& left, const Placed& right) {
        return std::pair(left.lane, left.start) < std::pair(right.lane, right.start);
    });
    std::vector<int64_t> ends;
    for (size_t at = 0; at < placed.size(); ++at) {
        Placed& event = placed[at];
        if (at > 0 && event.lane != placed[at - 1].lane) ends.clear();
        while (!ends.empty() && ends.back() <= event.start) ends.pop_back();
        event.depth = uint32_t(ends.size());
        ends.push_back(event.start + event.duration);
    }
    nb::list lanes;
    for (size_t at = 0; at < plan.lanes.size(); ++at)
        lanes.append(lane_of(*data.profile, plan.lanes[at], plan.is_extra[at]));
    return nb::make_tuple(lanes, nb::bytes(placed.data(), placed.size() * sizeof(Placed)));
}

nb::list titled_counters(const ProfileData& data) {
    nb::list counters;
    for (const CounterSeries& counter : data.profile->counters) {
        Thread owner;
        owner.name = counter.name;
        owner.process = counter.process;
        owner.rank = counter.rank;
        const auto& samples = counter.samples;
        counters.append(
            nb::make_tuple(to_str(title_of(owner)),
                           nb::bytes(samples.data(), samples.size() * sizeof samples[0])));
    }
    return counters;
}

std::vector<int32_t> path_parents(const ProfileData& data) {
    const Paths& paths = data.profile->paths;
    std::vector<int32_t> parents(paths.size());
    for (uint32_t path = 0; path < paths.size(); ++path)
        parents[path] = int32_t(paths.parent(path));
    return parents;
}

// By path: what a module is called in rows by name.
nb::dict module_names(const ProfileData& data) {
    const RowNames names(*data.profile);
    nb::dict found;
    for (uint32_t path = 0; path < data.profile->paths.size(); ++path)
        if (const std::string name(names.module_name(names.of_path(path))); !name.empty())
            found[nb::int_(path)] = to_str(name);
    return found;
}

}  // namespace

void bind_drawing(nb::module_& module) {
    using Data = const ProfileData&;
    module.def("bucket_edges", bucket_edges);
    module.def("folded_rows", folded_rows);
    module.def("placed_events", placed_events);
    module.def("titled_counters", titled_counters);
    module.def("path_parents", path_parents);
    module.def("module_names", module_names);
    module.def("untracked_time", [](Data data) { return untracked_time(*data.profile, none); });
    module.def("lost_events_note", [](Data data) { return lost_events_note(*data.profile); });
    module.def("is_for_gpu", [](Data data) { return data.profile->for_gpu; });
    module.def("recording_count", [](Data data) { return recording_count(*data.profile); });
}

}  // namespace scopeline::detail
