// Looks at each of an interpreter's threads in turn.
#pragma once

#include "collectors/samples/sample_table.hpp"

namespace scopeline::detail {

// For one thread's use.
class Sampler {
  public:
    struct Round {
        Recorders logs;  // keep the samples' nodes alive
        std::vector<StackSample> samples;
        std::vector<uint64_t> ended_threads;
        std::vector<BlockingSample> blocking{};
    };

    explicit Sampler(const Interpreter& interpreter)
        : interpreter_(interpreter), reader_(interpreter.new_reader()) {}

    // Each sample stands for `weight` nanoseconds, and is valid until the next round.
    Round sample(int64_t weight);
    void list_threads() { reader_->list_threads(threads_); }
    // The state and every frame of a thread that was listed, as each round does. Nothing if it
    // cannot be read.
    std::optional<std::string> whole_stack(int thread);

  private:
    struct Watched {
        uint64_t number = 0, round = 0;
        std::optional<int64_t> cpu_time;
        ThreadState state = ThreadState::running;
        std::optional<StackName> stack;
        std::vector<uintptr_t> contexts;
        uint64_t context_changes = 0;
        LoopWatch loop;
    };

    ThreadState state_of(int thread, std::optional<int64_t> cpu_time, bool has_run) const;
    const Node* read_stack(const InterpreterThread& thread, const ThreadLog* log, Watched& watched);

    const Interpreter interpreter_;
    const std::unique_ptr<StackReader> reader_;
    std::unordered_map<int, Watched> watched_;  // by the system's number
    uint64_t rounds_ = 0, last_number_ = 0;
    std::vector<InterpreterThread> threads_;
    std::vector<SampledFrame> frames_;
};

}  // namespace scopeline::detail
