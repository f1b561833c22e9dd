// A profile's devices, and the scopes that launched its kernels.
#include "bindings/results/profile_data.hpp"
#include "bindings/results/records.hpp"
#include "profile/analysis/device_usage.hpp"
#include "profile/analysis/launchers.hpp"

namespace scopeline::detail {
namespace {

nb::object idle_record(const IdleTime& one) {
    static RecordType record("scopeline.IdleTime");
    return record("cause"_f = one.cause,
                  "place"_f = list_of(one.place, [](const auto& name) { return to_python(name); }),
                  "time_ns"_f = one.time, "gaps"_f = one.gaps, "longest_ns"_f = one.longest,
                  "start_ns"_f = one.start);
}

nb::list device_records(const ProfileData& data) {
    static RecordType record("scopeline.Device");
    return list_of(device_usage(*data.profile), [](const DeviceUsage& usage) {
        const double span = std::max(double(usage.busy) + double(usage.idle), 1.0);
        const bool communicates = usage.communication > 0;
        return record("rank"_f = unless_none(usage.rank), "number"_f = usage.device,
                      "busy_ns"_f = usage.busy, "idle_ns"_f = usage.idle,
                      "communication_ns"_f = only_if(communicates, usage.communication),
                      "exposed_communication_ns"_f = only_if(communicates, usage.exposed),
                      "summed_ns"_f = usage.summed, "kind"_f = "device",
                      "name"_f = rank_prefix(usage.rank) + "GPU " + std::to_string(usage.device),
                      "percent"_f = 100 * double(usage.busy) / span,
                      "causes"_f = list_of(usage.causes, idle_record),
                      "longest_gaps"_f = list_of(usage.longest_gaps, idle_record));
    });
}

nb::list launcher_records(const ProfileData& data) {
    static RecordType record("scopeline.Launcher");
    return list_of(launchers_of(*data.profile), [&](const Launcher& one) {
        return record("kernel"_f = one.kernel, "path"_f = one.path, "calls"_f = one.calls,
                      "total_ns"_f = one.time);
    });
}

}  // namespace

void bind_gpu_data(nb::class_<ProfileData>& type) {
    type.def("devices", device_records).def("launchers", launcher_records);
}

}  // namespace scopeline::detail
