#include "bindings/torch/measuring.hpp"

#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings/python/runtime_link.hpp"

namespace scopeline::detail {
namespace {

void bind_work(nb::module_& module) {
    module.def("is_counting_work", [] { return runtime && scopeline_private_thread->counts_work; });
    module.def("hide_own_modes", [](int64_t count) { runtime->hide_own_modes(count); });
    nb::class_<WorkTally>(module, "Tally")
        .def("__init__", [](WorkTally* self) { runtime->begin_tally(*new (self) WorkTally); })
        .def("add",
             [](WorkTally& self, const std::vector<std::tuple<nb::str, nb::str, double>>& given) {
                 Figures figures;
                 for (const auto& [group, name, value] : given)
                     add_figure(figures, {to_bytes(group), to_bytes(name), value});
                 runtime->add_to_tally(self, figures);
             })
        .def("record", [](const WorkTally& self) { runtime->add_tally(self); });
}

void bind_tensors(nb::module_& module) {
    using Label = std::tuple<int, uintptr_t, int64_t, uint64_t, bool>;
    module.def("is_following_tensors",
               [] { return runtime && scopeline_private_thread->follows_tensors; });
    module.def("follow_tensors", [](bool is_on) { return runtime->follow_tensors(is_on); });
    module.def("mark_nodes", [](uint64_t next_node) { return runtime->mark_nodes(next_node); });
    module.def("label_tensors", [](uint8_t kind, const std::vector<Label>& given) {
        std::vector<TensorLabel> labels;
        for (const auto& [device, address, bytes, owner, is_earlier] : given)
            labels.push_back({device, address, bytes, owner, is_earlier});
        return runtime->label_tensors(TensorKind{kind}, labels);
    });
    module.def("release_tensor", [](uintptr_t address) { runtime->release_tensor(address); });
    module.def("release_saved",
               [](const std::vector<uint64_t>& nodes) { runtime->release_saved(nodes); });
}

}  // namespace

// Only a session leads to these, so there is a runtime.
void bind_measuring(nb::module_& module) {
    bind_work(module);
    bind_tensors(module);
    module.def(
        "give_up_kernels", [] { runtime->give_up_kernels(); },
        nb::call_guard<nb::gil_scoped_release>());
    module.def("ticks", [] { return runtime->now(); });
    module.def("leave_out", [](int64_t ticks) { runtime->leave_out(ticks); });
    module.def("note_machine", [](nb::str group, nb::str name, double value) {
        runtime->note_machine({to_bytes(group), to_bytes(name), value});
    });
}

}  // namespace scopeline::detail
