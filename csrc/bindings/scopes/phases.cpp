#include "bindings/scopes/phases.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings/python/gil.hpp"
#include "bindings/scopes/site.hpp"
#include "os/memory.hpp"

namespace scopeline::detail {
namespace {

// For gc.callbacks. A collection can begin anywhere, so its scope is a native one: that sets no
// context variable, and asks no framework for a stream.
PyObject* time_collection(PyObject*, PyObject* const* values, Py_ssize_t given) {
    static const Name name = name_from("(gc)", Language::native, collection_category);
    thread_local Owner token = 0;
    if (!runtime || given < 1 || !PyUnicode_Check(values[0])) Py_RETURN_NONE;
    if (PyUnicode_CompareWithASCIIString(values[0], "start") != 0)
        runtime->end_native_slowly(std::exchange(token, 0), 0);
    else if (current_interest() != Interest::off)
        token = runtime->begin_native_with(name, {}, false);
    Py_RETURN_NONE;
}

void announce_step(StepEvent event, const StepReport& report = {}) {
    if (runtime)
        runtime->step_automatically(
            event, report, [](const std::function<void()>& action) { without_gil(action); });
}

void end_automatic_step(std::optional<uint64_t> samples, std::optional<uint64_t> tokens,
                        std::optional<int64_t> workers, bool has_compiled, int64_t resident,
                        nb::dict growth) {
    StepReport report{samples, tokens, workers, has_compiled, resident};
    for (const auto& [stretch, bytes] : growth)
        report.growth.emplace_back(to_bytes(stretch), nb::cast<int64_t>(bytes));
    announce_step(StepEvent::end, report);
}

void bind_progress(nb::module_& module) {
    module.def("note_rank", [](uint32_t rank, uint32_t world_size) {
        if (runtime) runtime->note_rank(rank, world_size);
    });
    module.def("note_group", [](nb::str name, const std::vector<int64_t>& ranks) {
        return runtime ? runtime->note_group(to_bytes(name), ranks) : none;
    });
    module.def("note_collective", [](uint32_t group, nb::str operation) {
        return runtime ? runtime->note_collective(group, to_bytes(operation)) : 0;
    });
    module.def("note_awaited", [](uint32_t group, uint64_t number) {
        if (runtime) runtime->note_awaited(group, number);
    });
    module.def("note_loops",
               [](const std::vector<std::tuple<nb::str, nb::str, int64_t, int64_t>>& given) {
                   std::vector<StepLoop> loops;
                   for (const auto& [function, file, first, last] : given)
                       loops.push_back({to_bytes(function), to_bytes(file), first, last});
                   if (runtime) runtime->note_loops(std::move(loops));
               });
}

}  // namespace

void bind_phases(nb::module_& module) {
    bind_progress(module);
    static PyMethodDef definitions[] = {
        {"time_collection", as_c_function(time_collection), METH_FASTCALL, nullptr}, {}};
    if (PyModule_AddFunctions(module.ptr(), definitions) != 0) throw nb::python_error();
    module.def("restart_steps", [] { announce_step(StepEvent::restart); });
    module.def("begin_steps", [] { announce_step(StepEvent::begin); });
    module.def("end_step", end_automatic_step, nb::arg().none(), nb::arg().none(), nb::arg().none(),
               nb::arg(), nb::arg(), nb::arg());
    module.def("note_parameters", [](nb::str name, double count) {
        if (runtime) runtime->note_parameters(to_bytes(name), count);
    });
    module.def("resident_bytes", [] { return runtime ? runtime->resident_bytes() : 0; });
    module.def("heap_bytes", heap_bytes);
    module.def("time_phases_on_gpu", [](bool is_on) { phases_are_on_gpu = is_on; });
}

}  // namespace scopeline::detail
