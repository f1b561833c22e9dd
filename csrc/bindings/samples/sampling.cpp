#include "bindings/samples/sampling.hpp"

#include <cstring>

#include <cmath>
#include "bindings/python/runtime_link.hpp"
#include "bindings/samples/frame_layout.hpp"
#include "bindings/samples/frame_reader.hpp"

namespace scopeline::detail {
namespace {

// Compares the calling frame, as the sampler would read it, with what the documented API says.
bool frames_are_as_assumed(PyThreadState* state) {
    PyFrameObject* object = PyEval_GetFrame();
    if (!object) return false;
    FrameFields frame;
    std::memcpy(&frame, reinterpret_cast<const void*>(running_frame(state)), sizeof frame);
    PyCodeObject* code = PyFrame_GetCode(object);
    const nb::object owned = nb::steal(reinterpret_cast<PyObject*>(code));
    if (!frame.looks_live() || frame.code() != reinterpret_cast<uintptr_t>(code) ||
        frame.object != reinterpret_cast<uintptr_t>(object))
        return false;
    const auto word_at = [](uintptr_t address) { return *reinterpret_cast<uintptr_t*>(address); };
    const auto offset = intptr_t(frame.instruction - bytecode_of(frame, *code, word_at));
    const std::string_view table(PyBytes_AS_STRING(code->co_linetable),
                                 size_t(PyBytes_GET_SIZE(code->co_linetable)));
    return line_in_table(table, code->co_firstlineno, int(offset / instruction_size)) ==
           PyFrame_GetLineNumber(object);
}

// It is known by its contents: this thread holds it. 0 if there is none.
uintptr_t find_gil([[maybe_unused]] PyThreadState* state, [[maybe_unused]] double interval) {
#ifndef Py_GIL_DISABLED
    constexpr size_t furthest = 32 << 10;  // well within its holder
    const char* start = static_cast<const char*>(holder_of_gil());
    for (const char* at = start; at < start + furthest; at += alignof(GilFields)) {
        GilFields gil;
        std::memcpy(&gil, at, sizeof gil);
        if (gil.last_holder == state && gil.locked == 1 &&
            std::abs(double(gil.interval) - interval * 1e6) < 1)
            return reinterpret_cast<uintptr_t>(at);
    }
#endif
    return 0;
}

// Only its own thread changes a stack, which keeps its frames' code alive.
uint64_t hash_of_own_stack(InterpreterThread& thread) {
    const PyThreadState* state = Py_IsInitialized() ? PyGILState_GetThisThreadState() : nullptr;
    if (!state) return 0;
    thread = {reinterpret_cast<uintptr_t>(state), int(state->native_thread_id)};
    uint64_t hash = 0;
    for (uintptr_t address = running_frame(state); address;) {
        const auto& frame = *reinterpret_cast<const FrameFields*>(address);
        if (!frame.is_shim()) hash = mixed(hash, frame.instruction) | 1;
        address = frame.previous;
    }
    return hash;
}

void offer_stacks(nb::str standard_library, nb::str profiler, nb::str main_module, bool has_command,
                  double switch_interval) {
    if (!runtime) return;
    PyThreadState* state = PyThreadState_Get();
    // Early releases of 3.11 leave a forked child with its parent's.
    state->native_thread_id = PyThread_get_thread_native_id();
    const uintptr_t gil = find_gil(state, switch_interval);
    const bool is_readable = frames_are_as_assumed(state);
    runtime->offer_interpreter(
        {is_readable ? new_frame_reader : nullptr,
         {to_bytes(standard_library), to_bytes(profiler), to_bytes(main_module), has_command},
         gil,
         gil ? gil + gil_size : 0,
         is_readable ? hash_of_own_stack : nullptr});
}

}  // namespace

void bind_sampling(nb::module_& module) { module.def("offer_stacks", offer_stacks); }

}  // namespace scopeline::detail
