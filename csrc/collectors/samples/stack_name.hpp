// Turns a stack into the name of a figure, which python/scopeline/_model/samples.py reads.
#pragma once

#include "collectors/samples/interpreter.hpp"

namespace scopeline::detail {

enum class ThreadState { running, waiting, gil, device };
const char* state_name(ThreadState state);

// Both texts follow the state's name.
struct StackName {
    std::string whole;
    std::string brief;  // its most telling frame alone
    bool is_import = false;
    bool has_own = false, ends_in_own = false;
    bool is_in_loop = false, is_in_callback = false;  // of an event loop
    std::string in_callback;                          // as `whole`, from there on
};

StackName name_stack(const std::vector<SampledFrame>& frames, StackReader& reader,
                     const CodeFolders& folders);

// Where the calling thread stands in the user's code, as in "train.py:12". Empty if it is in none.
std::string own_line(const Interpreter& interpreter, InterpreterThread thread);

// With every frame. Those of libraries are marked as entries.
std::string spell_stack(const std::vector<SampledFrame>& frames, StackReader& reader,
                        const CodeFolders& folders);

}  // namespace scopeline::detail
