// Each process's machine and tensors.
#include <nanobind/stl/vector.h>

#include "bindings/results/profile_data.hpp"
#include "bindings/results/records.hpp"

namespace scopeline::detail {
namespace {

nb::object tensor_group_record(const TensorGroup& one) {
    static RecordType record("scopeline.TensorGroup");
    return record("kind"_f = one.kind, "path"_f = one.path, "line"_f = one.line,
                  "bytes"_f = one.bytes, "is_rest"_f = one.is_rest, "history"_f = one.history);
}

nb::object tensor_level_record(const std::optional<TensorLevel>& one) {
    static RecordType record("scopeline.TensorLevel");
    if (!one) return nb::none();
    return record("bytes"_f = one->bytes, "step"_f = one->step, "path"_f = one->path,
                  "line"_f = one->line, "groups"_f = list_of(one->groups, tensor_group_record));
}

nb::object device_tensors_record(const DeviceTensors& one) {
    static RecordType record("scopeline.DeviceTensors");
    return record(
        "device"_f = one.device, "peak"_f = tensor_level_record(one.peak),
        "latest"_f = tensor_level_record(one.latest),
        "failure"_f = tensor_level_record(one.failure), "refused_bytes"_f = one.refused_bytes,
        "failures"_f = one.failures, "history_steps"_f = one.history_steps,
        "growing"_f = list_of(one.growing, tensor_group_record), "curve_ns"_f = one.curve_times,
        "curve_bytes"_f = one.curve_bytes, "curve_paths"_f = list_of(one.curve_paths, to_str));
}

nb::list resource_records(const ProfileData& data) {
    static RecordType record("scopeline.Resources");
    return list_of(data.profile->resources, [&](const Resources& one) {
        const Process& process = data.profile->processes[one.process];
        return record("process"_f = one.process, "rank"_f = unless_none(process.rank),
                      "figures"_f = figure_tuples(one.figures),
                      "tensors"_f = list_of(one.tensors, device_tensors_record));
    });
}

}  // namespace

void bind_resource_data(nb::class_<ProfileData>& type) { type.def("resources", resource_records); }

}  // namespace scopeline::detail
