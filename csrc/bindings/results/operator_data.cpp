#include "bindings/results/operator_data.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "bindings/results/profile_data.hpp"
#include "profile/analysis/layers.hpp"
#include "profile/analysis/operator_rows.hpp"
#include "profile/analysis/rows.hpp"

namespace scopeline::detail {
namespace {

nb::object layers(const ProfileData& data, bool host) {
    const Layers found = layers_of(*data.profile, host);
    const auto pass = [](const PassTime& time) {
        return time.measured ? nb::object(nb::make_tuple(time.calls, time.total, time.self))
                             : nb::none();
    };
    return nb::make_tuple(
        found.on_gpu, list_of(found.rows, [&](const LayerRow& row) {
            constexpr const char* kinds[] = {"layer", "class", "rest"};
            const int64_t time = row.kind == LayerRow::Kind::type ? row.self() : row.total();
            return nb::make_tuple(
                kinds[size_t(row.kind)], to_str(row.name), to_str(row.type), to_str(row.scope),
                row.modules, pass(row.forward), pass(row.backward), pass(row.recompute),
                found.whole > 0 ? 100 * (double(time) / double(found.whole)) : 0.0);
        }));
}

nb::object times_of(const CallTimes& times) {
    if (times.calls == 0) return nb::none();
    return nb::make_tuple(times.calls, times.total, times.min, times.max,
                          double(times.total) / double(times.calls));
}

nb::object operators(const ProfileData& data) {
    return list_of(data.profile->details.operators, [&](const Operator& one) {
        return nb::make_tuple(to_str(data.profile->paths.joined(one.path)), to_str(one.type),
                              to_str(one.id));
    });
}

nb::object descriptions(const ProfileData& data) {
    const auto array = [](const ArrayInfo& one) {
        return nb::make_tuple(to_str(one.name), to_str(shape_text(one)));
    };
    const auto argument = [](const Argument& one) {
        return nb::make_tuple(to_str(one.name), to_str(one.value));
    };
    return list_of(data.profile->details.descriptions, [&](const Description& one) {
        return nb::make_tuple(list_of(one.inputs, array), list_of(one.arguments, argument),
                              list_of(one.outputs, array));
    });
}

nb::object shapes(const ProfileData& data) {
    return list_of(shape_rows(*data.profile), [&](const ShapeEntry& row) {
        return nb::make_tuple(
            row.owner, row.description == none ? nb::none() : nb::cast(row.description),
            times_of(row.host), times_of(row.gpu),
            percent_of_wall(*data.profile, (row.gpu.calls ? row.gpu : row.host).total));
    });
}

nb::object calls(const ProfileData& data) {
    return list_of(data.profile->details.calls, [](const OperatorCall& call) {
        return nb::make_tuple(call.owner, call.description, call.thread, call.start, call.duration);
    });
}

nb::object block(const ProfileData& data, size_t number) {
    const OperatorDetails& details = data.profile->details;
    const OperatorCall& call = details.calls.at(number);
    const Operator& owner = details.operators[call.owner];
    return to_str(
        caffe2_block(owner.type, owner.id, details.descriptions[call.description], call.duration));
}

nb::object memory(const ProfileData& data) {
    const auto output = [](const OutputSizes& one) {
        return one.real < 0 ? nb::none()
                            : nb::object(nb::make_tuple(one.real, one.reserved, one.max_real,
                                                        one.max_reserved, to_str(one.name)));
    };
    return list_of(memory_rows(*data.profile), [&](const MemoryEntry& row) {
        return nb::make_tuple(to_str(memory_key(*data.profile, row)), row.owner, row.calls,
                              list_of(row.largest, output), list_of(row.latest, output));
    });
}

}  // namespace

void bind_operator_data(nb::module_& module) {
    module.def("layers_of", layers);
    module.def("operators_of", operators);
    module.def("descriptions_of", descriptions);
    module.def("shapes_of", shapes);
    module.def("operator_calls_of", calls);
    module.def("caffe2_block", block);
    module.def("memory_of", memory);
}

}  // namespace scopeline::detail
