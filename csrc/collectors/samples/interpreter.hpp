// What an interpreter's binding gives the runtime, so that its stacks can be sampled.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace scopeline::detail {

enum class Origin : uint8_t {
    own,  // the user's code
    library,
    importer,
    worker_base,  // in a forked worker, the frames outside it are its parent's
    profiler,
};

struct SampledCode {
    std::string function, file;  // with no control characters
    bool is_async = false;
    mutable std::optional<Origin> origin{};  // the sampler's note
};

struct SampledFrame {
    const SampledCode* code;
    int instruction;
};

struct InterpreterThread {
    uintptr_t state;
    int system_id;
};

// For one thread's use. It takes no lock of the interpreter's, and trusts nothing that it reads.
class StackReader {
  public:
    virtual ~StackReader() = default;

    // Those that have frames.
    virtual void list_threads(std::vector<InterpreterThread>& threads) = 0;
    // These two are false if the stack changed too much meanwhile. The first is quick, and gives
    // the thread's chain of contexts. The second names its frames, innermost first.
    virtual bool capture(const InterpreterThread& thread, std::vector<uintptr_t>& contexts) = 0;
    virtual bool resolve(std::vector<SampledFrame>& frames) = 0;
    // As of that capture: a count that moves whenever the thread enters or leaves a context.
    virtual uint64_t context_changes() const = 0;
    // For one of the latest frames. 0 if it has none.
    virtual int line_of(const SampledFrame& frame) = 0;
};

// What tells the user's code from the rest.
struct CodeFolders {
    std::string standard_library, profiler;
    std::string main_module;   // as a relative path with no suffix, if it was run with -m
    bool has_command = false;  // "<string>" is the user's program
};

struct Interpreter {
    std::unique_ptr<StackReader> (*new_reader)() = nullptr;  // null if its frames cannot be read
    CodeFolders folders;
    uintptr_t lock_start = 0, lock_end = 0;  // the memory of its global lock, if it has one
    // A hash of the calling thread's frames and where they stand, or 0 if it has none. It needs no
    // lock, and is null if `new_reader` is.
    uint64_t (*own_stack)(InterpreterThread& thread) = nullptr;
};

// Sessions sample from now on. A forked child has none until this is called there.
void offer_interpreter(const Interpreter& interpreter) noexcept;
Interpreter latest_interpreter();

}  // namespace scopeline::detail
