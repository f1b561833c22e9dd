#include "bindings/results/profile_data.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "base/text.hpp"
#include "bindings/python/runtime_link.hpp"
#include "bindings/results/profile_files.hpp"
#include "bindings/results/records.hpp"
#include "profile/analysis/caveats.hpp"
#include "profile/analysis/time_range.hpp"
#include "profile/losses.hpp"
#include "profile/text/timeline.hpp"

namespace scopeline::detail {
namespace {

using namespace nb::literals;
using Texts = std::vector<std::string>;
using TextRows = std::vector<std::tuple<std::string, Texts, double>>;  // label, cells, bar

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
    module.attr("GROUPINGS") = nb::make_tuple("path", "joined_path", "name");
    module.attr("SORT_KEYS") =
        nb::make_tuple("total", "self", "calls", "min", "max", "ave", "first_end");
}

// The time line's way with text, for the views that Python lays out.
void bind_text(nb::module_& module) {
    nb::class_<Style>(module, "Style")
        .def(nb::init<size_t>(), "width"_a)
        .def_ro("width", &Style::width)
        .def_ro("terminal", &Style::terminal)
        .def_rw("unfold", &Style::unfold)
        .def_rw("warnings", &Style::warnings)
        .def_static("of", &style_of, "descriptor"_a, "unicode"_a);
    module.def("lay_out", [](const Texts& heading, const TextRows& rows, const Style& style) {
        std::vector<Line> lines{
            {Line::Kind::heading, heading.at(0), {heading.begin() + 1, heading.end()}}};
        for (const auto& [label, cells, share] : rows)
            lines.push_back({Line::Kind::row, label, cells, share});
        return lay_out(lines, style);
    });
    module.def("paragraph", paragraph);
    module.def("format_duration", format_duration);
    module.def("format_amount", format_amount);
    module.def("format_rate", format_rate);
    module.def("printable", [](nb::str text) { return printable(to_bytes(text)); });
    module.def("display_width", [](nb::str text) { return display_width(to_bytes(text)); });
    module.attr("DEFAULT_TOP") = default_top;
    module.attr("RATE_NOTE") = rate_note;
}

ProfileData between(const ProfileData& data, int64_t start, std::optional<int64_t> end) {
    if (start < 0 || (end && *end <= start))
        throw nb::value_error("a time range must start at 0 or later, and end after it starts");
    return {std::make_shared<Profile>(cut_to_range(*data.profile, start, end.value_or(INT64_MAX)))};
}

}  // namespace

void bind_profile_data(nb::module_& module) {
    bind_query(module);
    bind_text(module);

    using Data = const ProfileData&;
    nb::class_<ProfileData> type(module, "ProfileData");
    bind_row_data(type);
    bind_event_data(type);
    bind_operator_data(type);
    bind_run_data(type);
    bind_call_data(type);
    bind_rank_data(type);
    bind_resource_data(type);
    bind_gpu_data(type);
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
        .def_prop_ro("categories",
                     [](Data data) { return list_of(data.profile->categories, to_str); })
        .def_prop_ro("for_gpu", [](Data data) { return data.profile->for_gpu; })
        .def_prop_ro("has_figures", [](Data data) { return has_figures(*data.profile); })
        .def_prop_ro("recordings", [](Data data) { return recording_count(*data.profile); })
        .def_prop_ro("untracked_ns", [](Data data) { return untracked_time(*data.profile, none); })
        .def_prop_ro("lost_events_note", [](Data data) { return lost_events_note(*data.profile); })
        .def_prop_ro("overlap_note", [](Data data) { return overlap_note(*data.profile, false); })
        .def_prop_ro("clock_note", [](Data data) { return clock_note(*data.profile); })
        .def("between", between, "start_ns"_a, "end_ns"_a.none())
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
