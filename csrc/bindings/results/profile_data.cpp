#include "bindings/results/profile_data.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/text.hpp"
#include "bindings/results/profile_files.hpp"
#include "bindings/results/run_data.hpp"
#include "bindings/python/runtime_link.hpp"
#include "profile/analysis/device_usage.hpp"
#include "profile/analysis/time_range.hpp"
#include "profile/losses.hpp"
#include "profile/spans.hpp"
#include "profile/text/timeline.hpp"

namespace scopeline::detail {
namespace {

using namespace nb::literals;

// Rows share their names' str objects.
class PartsMaker {
  public:
    explicit PartsMaker(const Paths& paths) : paths_(paths), names_(paths.name_count()) {}

    nb::object operator()(uint32_t path, bool name_only) {
        nb::list parts;
        for (; path != none; path = name_only ? none : paths_.parent(path)) {
            nb::object& name = names_[paths_.name_id(path)];
            if (!name.is_valid()) name = to_str(paths_.name(path));
            parts.append(name);
        }
        parts.reverse();
        return nb::tuple(parts);
    }

  private:
    const Paths& paths_;
    std::vector<nb::object> names_;
};

std::optional<uint32_t> unless_none(uint32_t number) {
    return number == none ? std::nullopt : std::optional(number);
}

// In the order of the arguments of Row, in _row.py.
nb::list rows_of(const ProfileData& data, const Query& query) {
    const Profile& profile = *data.profile;
    PartsMaker parts(profile.paths);
    const nb::list categories = list_of(profile.categories, to_str);
    nb::list rows;
    for (const Row& row : select_rows(profile, query)) {
        const Measure& measure = row.measure;
        const Distribution& calls = measure.finished;
        const nb::object spread =
            calls.calls == 0
                ? nb::none()
                : nb::object(nb::make_tuple(calls.min, calls.max, calls.mean(), calls.deviation(),
                                            calls.percentile(50), calls.percentile(90),
                                            calls.percentile(99)));
        const Distribution& on_gpu = measure.gpu.finished;
        const nb::object gpu =
            !measure.gpu
                ? nb::none()
                : nb::object(nb::make_tuple(measure.gpu.total, on_gpu.calls, measure.gpu.self,
                                            on_gpu.min, on_gpu.max, on_gpu.mean()));
        const nb::object names = row.module_name.empty()
                                     ? parts(row.path, query.grouping == Grouping::name)
                                     : nb::object(nb::make_tuple(to_str(row.module_name)));
        const nb::object category =
            row.category == none ? nb::none() : nb::object(categories[size_t{row.category}]);
        rows.append(nb::make_tuple(names, row.on_gpu, unless_none(row.thread),
                                   unless_none(row.rank), calls.calls, measure.open, measure.total,
                                   measure.self, percent_of_wall(profile, measure.total), spread,
                                   gpu, category));
    }
    return rows;
}

template <auto spell>
nb::list text_of_each_path(const ProfileData& data) {
    const Paths& paths = data.profile->paths;
    nb::list texts;
    for (uint32_t path = 0; path < paths.size(); ++path) texts.append(to_str((paths.*spell)(path)));
    return texts;
}

void bind_query(nb::module_& module) {
    // Plain numbers: nanobind's enums would import the enum module, which doubles our import time.
    nb::class_<Query>(module, "Query")
        .def(
            "__init__",
            [](Query* self, uint8_t grouping, uint8_t sort, bool tree, bool threads, bool by_gpu,
               nb::str match, nb::str category, uint8_t devices) {
                new (self) Query{
                    Grouping(grouping), SortKey(sort),   tree, threads, by_gpu, to_bytes(match),
                    to_bytes(category), Devices(devices)};
            },
            "grouping"_a, "sort"_a, "tree"_a, "threads"_a, "by_gpu"_a, "match"_a, "category"_a,
            "devices"_a)
        .def_rw("whole_names", &Query::whole_names);
    module.attr("DEVICES") = nb::make_tuple("both", "cpu", "gpu", "merged");
    module.attr("GROUPINGS") = nb::make_tuple("path", "spelling", "name");
    module.attr("SORT_KEYS") =
        nb::make_tuple("total", "self", "calls", "min", "max", "ave", "first_end");

    nb::class_<Style>(module, "Style")
        .def(nb::init<size_t>(), "width"_a)
        .def_ro("terminal", &Style::terminal)
        .def_rw("unfold", &Style::unfold)
        .def_rw("warnings", &Style::warnings)
        .def_static("of", &style_of, "descriptor"_a, "unicode"_a);
}

void bind_trace_details(nb::class_<ProfileData>& type) {
    using Data = const ProfileData&;
    type.def_prop_ro("categories",
                     [](Data data) { return list_of(data.profile->categories, to_str); })
        .def_prop_ro("steps",
                     [](Data data) {
                         return list_of(data.profile->steps, [](const Step& step) {
                             return nb::make_tuple(step.number, step.start, step.duration,
                                                   unless_none(step.rank));
                         });
                     })
        .def_prop_ro("threads",
                     [](Data data) {
                         return list_of(data.profile->threads, [](const Thread& thread) {
                             return nb::make_tuple(to_str(title_of(thread)),
                                                   unless_none(thread.rank),
                                                   thread.stream == none ? "cpu" : "gpu");
                         });
                     })
        .def("counters",
             [](Data data) {
                 return list_of(data.profile->counters, [](const CounterSeries& counter) {
                     return nb::make_tuple(to_str(counter.name), counter.samples);
                 });
             })
        .def("devices",
             [](Data data) {
                 return list_of(device_usage(*data.profile), [](const DeviceUsage& usage) {
                     return nb::make_tuple(unless_none(usage.rank), usage.device, usage.busy,
                                           usage.idle, usage.communication, usage.exposed,
                                           usage.summed);
                 });
             })
        .def(
            "between",
            [](Data data, int64_t start, std::optional<int64_t> end) {
                if (start < 0 || (end && *end <= start))
                    throw nb::value_error(
                        "a time range must start at 0 or later, and end after it starts");
                return ProfileData{std::make_shared<Profile>(
                    cut_to_range(*data.profile, start, end.value_or(INT64_MAX)))};
            },
            "start_ns"_a, "end_ns"_a.none());
}

}  // namespace

void bind_profile_data(nb::module_& module) {
    bind_query(module);
    module.attr("DEFAULT_TOP") = default_top;
    module.def("printable", [](nb::str text) { return printable(to_bytes(text)); });
    module.def("display_width", [](nb::str text) { return display_width(to_bytes(text)); });

    using Data = const ProfileData&;
    nb::class_<ProfileData> type(module, "ProfileData");
    bind_trace_details(type);
    bind_run_data(type);
    type.def_prop_ro("guard",
                     [](Data data) {
                         return data.profile->guard ? to_str(*data.profile->guard) : nb::none();
                     })
        .def_prop_ro("clock", [](Data data) { return data.profile->clock; })
        .def_prop_ro("wall_ns", [](Data data) { return data.profile->wall; })
        .def_prop_ro("disabled", [](Data data) { return data.profile->disabled; })
        .def_prop_ro("dropped", [](Data data) { return data.profile->dropped; })
        .def_prop_ro("warnings",
                     [](Data data) { return list_of(warnings_of(*data.profile), to_str); })
        .def_prop_ro("streams",
                     [](Data data) {
                         return list_of(data.profile->streams,
                                        [](const Stream& stream) { return to_str(stream.name); });
                     })
        .def("rows", rows_of)
        .def("names", text_of_each_path<&Paths::name>)
        .def("paths", text_of_each_path<&Paths::joined>)
        .def("event_categories",
             [](Data data) {
                 const EventCategories categories(*data.profile);
                 std::vector<uint32_t> found;
                 for (const Event& event : data.profile->events)
                     found.push_back(categories.of(event));
                 return nb::bytes(found.data(), found.size() * sizeof(uint32_t));
             })
        .def("events",
             [](Data data) {
                 const std::vector<Event>& events = data.profile->events;
                 return nb::bytes(events.data(), events.size() * sizeof(Event));
             })
        .def(
            "timeline",
            [](Data data, const Query& query, std::optional<size_t> top, const Style& style) {
                return format_timeline(*data.profile, query, top.value_or(SIZE_MAX), style);
            },
            "query"_a, "top"_a.none(), "style"_a)
        .def("guard_report",
             [](Data data, const Style& style) {
                 return runtime->guard_report(*data.profile, style);
             })
        .def("__getstate__", [](Data data) { return file_bytes(*data.profile); })
        .def("__setstate__", [](ProfileData* self, nb::bytes state) {
            new (self) ProfileData{std::make_shared<Profile>(profile_in(state))};
        });
}

}  // namespace scopeline::detail
