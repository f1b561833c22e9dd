// All that sampling assumes of CPython's private structures, from 3.11 to 3.15.
#pragma once

#include <cstddef>
#include <string_view>

#include "bindings/python/cpython.hpp"

namespace scopeline::detail {

// The start of _PyInterpreterFrame, in pycore_frame.h and later pycore_interpframe_structs.h.
struct FrameFields {
#if PY_VERSION_HEX < 0x030c0000
    uintptr_t function, globals, builtins, locals, executable, object, previous;
#else
    uintptr_t executable, previous, function, globals, builtins, locals, object;
#endif
    uintptr_t instruction;
#if PY_VERSION_HEX >= 0x030e0000
    uintptr_t stack_pointer;
#else
    int stack_top;
#endif
#if PY_VERSION_HEX >= 0x030e0000 && defined(Py_GIL_DISABLED)
    int32_t bytecode_copy;
#endif
#if PY_VERSION_HEX < 0x030c0000
    uint8_t is_entry;
#else
    uint16_t return_offset;
#endif
    uint8_t owner;

    uintptr_t code() const { return executable & ~uintptr_t{3}; }  // 3.14 tags its references
    bool is_generator() const { return owner == 1; }
    // It marks a call from C, and has no code.
    bool is_shim() const { return owner >= 3; }

    // A frame that has returned or yielded may have lost its code or its caller.
    bool looks_live() const {
#if PY_VERSION_HEX < 0x030c0000
        return owner <= 1 && code() && (previous || (is_entry == 1 && !is_generator()));
#else
        return is_shim() ? owner <= 4 : owner <= 1 && code() && previous;
#endif
    }
};

// The start of _gil_runtime_state, in pycore_gil.h. Two conditions and two mutexes follow.
struct GilFields {
    unsigned long interval;
    PyThreadState* last_holder;
    int locked;
    unsigned long switch_number;
};
constexpr size_t gil_size =
    sizeof(GilFields) + 2 * (sizeof(pthread_cond_t) + sizeof(pthread_mutex_t));

// The static structure that holds it, at an offset that a patch release may change.
#if PY_VERSION_HEX < 0x030c0000
extern "C" {
PyAPI_DATA(char) _PyRuntime[];
}
inline const void* holder_of_gil() { return _PyRuntime; }
#else
inline const void* holder_of_gil() { return PyInterpreterState_Main(); }
#endif

// Where the address of the running frame is, given a copy of the thread's state at `address`.
inline uintptr_t place_of_running_frame([[maybe_unused]] const PyThreadState& copy,
                                        [[maybe_unused]] uintptr_t address) {
#if PY_VERSION_HEX >= 0x030d0000
    return address + offsetof(PyThreadState, current_frame);
#else
    return reinterpret_cast<uintptr_t>(copy.cframe) + offsetof(_PyCFrame, current_frame);
#endif
}

inline bool has_frames(const PyThreadState& copy, [[maybe_unused]] uintptr_t address) {
#if PY_VERSION_HEX >= 0x030f0000
    return copy.current_frame != copy.base_frame;  // a shim that every stack ends in
#elif PY_VERSION_HEX >= 0x030d0000
    return copy.current_frame;
#else
    return reinterpret_cast<uintptr_t>(copy.cframe) !=
           address + offsetof(PyThreadState, root_cframe);
#endif
}

// Where the frame's bytecode starts, or 0. `read(address)` gives the word there, or 0.
template <class Read>
uintptr_t bytecode_of(const FrameFields& frame, [[maybe_unused]] const PyCodeObject& code,
                      [[maybe_unused]] Read read) {
#if PY_VERSION_HEX >= 0x030e0000 && defined(Py_GIL_DISABLED)
    // Each thread specialises a copy of its own. The array of them begins with its size.
    if (frame.bytecode_copy != 0)
        return read(reinterpret_cast<uintptr_t>(code.co_tlbc) +
                    (1 + uintptr_t(frame.bytecode_copy)) * sizeof(uintptr_t));
#endif
    return frame.code() + offsetof(PyCodeObject, co_code_adaptive);
}

constexpr intptr_t instruction_size = 2;

// From co_linetable, as InternalDocs/code_objects.md has it. 0 if the instruction has no line.
inline int line_in_table(std::string_view table, int first_line, int instruction) {
    constexpr int one_line = 10, no_columns = 13, no_location = 15;
    uint32_t line = uint32_t(first_line);
    for (size_t at = 0; at < table.size(); ++at) {
        const auto head = uint8_t(table[at]);
        if (!(head & 0x80)) continue;  // inside an entry
        const int form = head >> 3 & 15;
        if (form >= one_line && form < no_columns) line += uint32_t(form - one_line);
        if (form >= no_columns && form < no_location) {
            uint32_t delta = 0;
            for (int shift = 0; shift < 32 && ++at < table.size(); shift += 6) {
                delta |= uint32_t(table[at] & 63) << shift;
                if (!(table[at] & 64)) break;
            }
            line += delta & 1 ? -(delta >> 1) : delta >> 1;
        }
        instruction -= (head & 7) + 1;
        if (instruction < 0) return form == no_location ? 0 : int(line);
    }
    return 0;
}

}  // namespace scopeline::detail
