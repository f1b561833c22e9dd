// A profile's paths and rows.
#include <nanobind/stl/vector.h>

#include <functional>
#include "bindings/results/profile_data.hpp"
#include "bindings/results/records.hpp"
#include "profile/analysis/caveats.hpp"
#include "profile/analysis/fold.hpp"
#include "profile/analysis/row_names.hpp"
#include "profile/buckets.hpp"

namespace scopeline::detail {
namespace {

constexpr uint32_t most_bars = 40;

// Makes the records that users keep and pickle, whose classes are Python's.
class InstanceMaker {
  public:
    explicit InstanceMaker(nb::type_object type) : type_(std::move(type)) {}

    template <class... Parts>
    nb::object operator()(Parts&&... parts) {
        const RecordFields fields = RecordFields::of(std::forward<Parts>(parts)...);
        nb::object record = type_();
        for (size_t at = 0; at < fields.size(); ++at) {
            if (at == names_.size())
                names_.push_back(checked(PyUnicode_InternFromString(fields[at].name)));
            if (PyObject_GenericSetAttr(record.ptr(), names_[at].ptr(), fields[at].value.ptr()))
                throw nb::python_error();
        }
        return record;
    }

  private:
    nb::type_object type_;
    std::vector<nb::object> names_;
};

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

nb::list rows_of(const ProfileData& data, const Query& query, nb::type_object row_class,
                 nb::type_object gpu_class, nb::type_object figure_class) {
    const Profile& profile = *data.profile;
    InstanceMaker make_row(row_class), make_gpu(gpu_class), make_figure(figure_class);
    PartsMaker parts_of(profile.paths);
    const nb::list categories = list_of(profile.categories, to_str);
    const nb::str devices[] = {nb::str("cpu"), nb::str("gpu")}, slash("/");
    const auto gpu_times = [&](const GpuMeasure& gpu) {
        return make_gpu("calls"_f = gpu.finished.calls, "self_ns"_f = gpu.self,
                        "min_ns"_f = only_if(!gpu.is_sum, gpu.finished.min),
                        "max_ns"_f = only_if(!gpu.is_sum, gpu.finished.max),
                        "mean_ns"_f = gpu.finished.mean());
    };
    const auto figures = [&](const Measure& measure) {
        nb::list shown;
        for (const Figure& one : measure.figures)
            if (!one.is_evidence())
                shown.append(make_figure(
                    "group"_f = one.group, "name"_f = one.name, "is_peak"_f = one.is_peak,
                    "value"_f =
                        is_whole(one.value) ? nb::cast(int64_t(one.value)) : nb::cast(one.value),
                    "per_second"_f = one.rate(measure.total)));
        return shown.empty() ? nb::none() : nb::object(nb::tuple(shown));
    };
    const bool has_peaks = any_in(profile.resources, [](const Resources& one) {
        return any_in(one.tensors,
                      [](const DeviceTensors& device) { return device.peak.has_value(); });
    });
    const auto tensor_bytes = [](const Measure& measure, const char* name, bool is_known) {
        const Figure* found = find_figure(measure.figures, {groups::tensors, name});
        return found ? whole_number(found->value) : only_if(is_known, 0);
    };
    return list_of(select_rows(profile, query), [&](const Row& row) {
        const Measure& measure = row.measure;
        const nb::object parts = row.module_name.empty()
                                     ? parts_of(row.path, query.grouping == Grouping::name)
                                     : nb::object(nb::make_tuple(to_str(row.module_name)));
        return make_row(
            "path"_f = checked(PyUnicode_Join(slash.ptr(), parts.ptr())), "parts"_f = parts,
            "name"_f = nb::object(parts[nb::len(parts) - 1]), "device"_f = devices[row.on_gpu],
            "thread"_f = unless_none(row.thread), "rank"_f = unless_none(row.rank),
            "calls"_f = measure.finished.calls, "open"_f = measure.open,
            "total_ns"_f = measure.total, "self_ns"_f = measure.self,
            statistics_of(measure.finished), "percent"_f = percent_of_wall(profile, measure.total),
            "gpu_ns"_f = only_if(bool(measure.gpu), measure.gpu.total),
            "gpu"_f = measure.gpu ? gpu_times(measure.gpu) : nb::none(),
            "category"_f =
                row.category == none ? nb::none() : nb::object(categories[size_t{row.category}]),
            "flops"_f = row.flops.value() ? whole_number(row.flops.counted) : nb::none(),
            "peak_bytes"_f = tensor_bytes(measure, "peak", has_peaks),
            "saved_bytes"_f = tensor_bytes(measure, "saved", false),
            "_figures"_f = measure.figures.empty() ? nb::none() : figures(measure));
    });
}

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

// The lines of the time line, with the GPU's figures if the query goes by those.
nb::list folded_rows(const ProfileData& data, const Query& query, size_t top) {
    static RecordType record("scopeline.FoldedRow");
    const Profile& profile = *data.profile;
    const bool gpu = query.by_gpu;
    std::vector<Row> rows = select_rows(profile, query);
    erase_where(rows, [&](const Row& row) { return gpu && !row.measure.gpu; });
    const Distribution unknown;
    return list_of(fold_tail(profile.paths, std::move(rows), query, top), [&](const Folded& item) {
        const Measure& measure = item.row.measure;
        const Distribution& finished = gpu ? measure.gpu.finished : measure.finished;
        const Distribution& times = item.hidden || (gpu && measure.gpu.is_sum) ? unknown : finished;
        const int64_t total = gpu ? measure.gpu.total : measure.total;
        return record(
            "name"_f = unless_empty(item.row.module_name), "path"_f = int32_t(item.row.path),
            "hidden"_f = item.hidden, "calls"_f = finished.calls, "open"_f = gpu ? 0 : measure.open,
            "total_ns"_f = total, "self_ns"_f = gpu ? measure.gpu.self : measure.self,
            "percent"_f = percent_of_wall(profile, total), statistics_of(times),
            "bars"_f = bars_of(times.histogram.unpacked()),
            "caveat"_f = unless_empty(item.hidden ? "" : caveat_of(profile, measure, gpu)));
    });
}

template <class Describe>
auto of_each_path(Describe describe) {
    return [describe](const ProfileData& data) {
        const Paths& paths = data.profile->paths;
        nb::list all;
        for (uint32_t path = 0; path < paths.size(); ++path)
            all.append(to_python(describe(paths, path)));
        return all;
    };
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

void bind_row_data(nb::class_<ProfileData>& type) {
    type.def("rows", rows_of)
        .def("folded_rows", folded_rows)
        .def_static("bucket_edges", bucket_edges)
        .def("names", of_each_path(std::mem_fn(&Paths::name)))
        .def("paths", of_each_path(std::mem_fn(&Paths::joined)))
        .def("parents",
             of_each_path([](auto& paths, auto at) { return int32_t(paths.parent(at)); }))
        .def("module_names", module_names);
}

}  // namespace scopeline::detail
