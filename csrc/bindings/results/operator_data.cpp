// A profile's layers, shapes, described calls and sizes.
#include "bindings/results/profile_data.hpp"
#include "bindings/results/records.hpp"
#include "profile/analysis/layers.hpp"
#include "profile/analysis/operator_rows.hpp"
#include "profile/analysis/rows.hpp"

namespace scopeline::detail {
namespace {

nb::list layer_records(const ProfileData& data, bool host) {
    static RecordType record("scopeline.Layer"), pass_record("scopeline.Pass");
    const Layers found = layers_of(*data.profile, host);
    const auto pass = [](const PassTime& time) {
        return only_if(time.measured, pass_record("calls"_f = time.calls, "total_ns"_f = time.total,
                                                  "self_ns"_f = time.self,
                                                  "figures"_f = figure_tuples(time.figures)));
    };
    return list_of(found.rows, [&](const LayerRow& row) {
        constexpr const char* kinds[] = {"layer", "class", "rest"};
        const int64_t time = row.kind == LayerRow::Kind::type ? row.self() : row.total();
        return record(
            "kind"_f = kinds[size_t(row.kind)], "name"_f = row.name,
            "class_"_f = unless_empty(row.type),
            "modules"_f = only_if(row.kind != LayerRow::Kind::rest, row.modules),
            "timed_on"_f = device_name(found.on_gpu), "forward"_f = pass(row.forward),
            "backward"_f = pass(row.backward), "recompute"_f = pass(row.recompute),
            "percent"_f = found.whole > 0 ? 100 * (double(time) / double(found.whole)) : 0.0,
            "scope"_f = unless_empty(row.scope));
    });
}

std::string arguments_text(const std::vector<Argument>& arguments) {
    std::string text;
    for (const Argument& one : arguments)
        text += (text.empty() ? "" : ", ") + one.name + ": " + one.value;
    return text;
}

// Which operator was called, and with what. Calls share the str objects.
class CallIdentities {
  public:
    explicit CallIdentities(const Profile& profile) {
        for (const Operator& one : profile.details.operators)
            operators_.push_back(RecordFields::of("path"_f = profile.paths.joined(one.path),
                                                  "type"_f = one.type, "id"_f = one.id));
        for (const Description& one : profile.details.descriptions)
            descriptions_.push_back(RecordFields::of("inputs"_f = arrays_text(one.inputs),
                                                     "arguments"_f = arguments_text(one.arguments),
                                                     "outputs"_f = arrays_text(one.outputs)));
        descriptions_.push_back(RecordFields::of(
            "inputs"_f = overflow_name, "arguments"_f = nb::none(), "outputs"_f = nb::none()));
    }

    RecordFields of(uint32_t owner, uint32_t description) const {
        return RecordFields::of(operators_[owner], description == none
                                                       ? descriptions_.back()
                                                       : descriptions_[description]);
    }

  private:
    std::vector<RecordFields> operators_, descriptions_;
};

RecordFields call_time_fields(const CallTimes& times) {
    const bool any = times.calls > 0;
    return RecordFields::of("calls"_f = times.calls, "total_ns"_f = any ? times.total : 0,
                            "min_ns"_f = only_if(any, times.min),
                            "max_ns"_f = only_if(any, times.max),
                            "mean_ns"_f = only_if(any, double(times.total) / double(times.calls)));
}

RecordFields given_to(const Description& description) {
    static RecordType record("scopeline.Array");
    nb::dict settings;
    for (const Argument& one : description.arguments)
        settings[to_python(one.name)] = to_python(one.value);
    const auto array = [](const ArrayInfo& one) {
        return record("device"_f = one.device,
                      "dims"_f = list_of(one.dims, [](int64_t dim) { return nb::int_(dim); }));
    };
    return RecordFields::of("arrays"_f = list_of(description.inputs, array),
                            "settings"_f = settings);
}

nb::list shape_records(const ProfileData& data) {
    static RecordType record("scopeline.Shape"), gpu_record("scopeline.CallTimes");
    const CallIdentities identities(*data.profile);
    return list_of(shape_rows(*data.profile), [&](const ShapeEntry& row) {
        const bool on_gpu = row.gpu.calls > 0;
        return record(
            identities.of(row.owner, row.description), call_time_fields(row.host),
            "gpu"_f = on_gpu ? gpu_record(call_time_fields(row.gpu)) : nb::none(),
            "percent"_f = percent_of_wall(*data.profile, (on_gpu ? row.gpu : row.host).total),
            given_to(row.description == none
                         ? Description()
                         : data.profile->details.descriptions[row.description]));
    });
}

nb::list call_records(const ProfileData& data) {
    static RecordType record("scopeline.OperatorCall");
    const CallIdentities identities(*data.profile);
    return list_of(data.profile->details.calls, [&](const OperatorCall& call) {
        return record(identities.of(call.owner, call.description), "thread"_f = call.thread,
                      "start_ns"_f = call.start, "duration_ns"_f = call.duration);
    });
}

nb::object block(const ProfileData& data, size_t number) {
    const OperatorDetails& details = data.profile->details;
    const OperatorCall& call = details.calls.at(number);
    const Operator& owner = details.operators[call.owner];
    return to_str(
        caffe2_block(owner.type, owner.id, details.descriptions[call.description], call.duration));
}

// An output that holds no array is None.
nb::list memory_records(const ProfileData& data) {
    static RecordType record("scopeline.Memory"), output_record("scopeline.Output");
    const Profile& profile = *data.profile;
    return list_of(memory_rows(profile), [&](const MemoryEntry& row) {
        const nb::object key = to_str(memory_key(profile, row)),
                         path = to_str(
                             profile.paths.joined(profile.details.operators[row.owner].path));
        size_t next = 0;
        const nb::list outputs = list_of(row.largest, [&](const OutputSizes& sizes) {
            const size_t at = next++;
            const int64_t latest = at < row.latest.size() ? row.latest[at].real : -1;
            return only_if(sizes.real >= 0,
                           output_record("key"_f = key, "path"_f = path, "output"_f = at,
                                         "name"_f = unless_empty(sizes.name), "calls"_f = row.calls,
                                         "real_memory_size"_f = sizes.real,
                                         "reserved_memory_size"_f = sizes.reserved,
                                         "max_real_memory_size"_f = sizes.max_real,
                                         "max_reserved_memory_size"_f = sizes.max_reserved,
                                         "latest_real_memory_size"_f = only_if(latest >= 0, latest),
                                         "bytes_per_sample_hint"_f = sizes.max_real));
        });
        return record("key"_f = key, "outputs"_f = outputs);
    });
}

}  // namespace

void bind_operator_data(nb::class_<ProfileData>& type) {
    type.def("layers", layer_records)
        .def("shapes", shape_records)
        .def("operator_calls", call_records)
        .def("caffe2_block", block)
        .def("memory", memory_records);
}

}  // namespace scopeline::detail
