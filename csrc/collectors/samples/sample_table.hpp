// One session's samples, by thread, scope and stack, in bounded memory.
#pragma once

#include <unordered_map>

#include "collectors/samples/cpu_watch.hpp"
#include "collectors/samples/loop_watch.hpp"
#include "collectors/samples/step_tally.hpp"
#include "session/collector.hpp"

namespace scopeline::detail {

struct StackSample {
    uint64_t thread;  // the sampler's number for it, from 1
    int system_id;
    const ThreadLog* log;  // null if it has had no scope
    const Node* scope;     // null outside any
    ThreadState state;
    const StackName* stack;  // null if it was torn
    int64_t weight;
};

class SampleTable {
  public:
    void add(const StackSample& sample);
    void add(const BlockingSample& sample);
    // For one that was running while the thread that steps waited for the GIL.
    void add_beside_gil(const StackSample& sample);
    void add(const CpuReading& reading);
    void end_thread(uint64_t thread);
    void end_step(const EndedStep& step);
    // `stepper` is the system's number for the thread that steps.
    void add_to(Snapshot& snapshot, int stepper) const;

  private:
    static constexpr uint64_t merged_threads = 0;

    struct Key {
        uint64_t thread;
        uint32_t path, category;
        ThreadState state;
        std::string stack;

        auto tied() const { return std::tie(thread, path, category, state, stack); }
        bool operator==(const Key& other) const { return tied() == other.tied(); }
    };
    struct HashOfKey {
        size_t operator()(const Key& key) const {
            return mixed(mixed(std::hash<std::string>{}(key.stack), key.thread),
                         pair_key(key.path, uint32_t(key.state)));
        }
    };
    struct Cell {
        std::string brief;
        StepTally<> time;
    };
    struct KnownThread {
        int system_id = 0;
        uint64_t serial = 0;
        std::string name;
        int64_t running = 0;
        bool has_ended = false;
    };
    struct CpuTally {
        CpuReading kind;
        StepTally<> sum;
        StepTally<true> peak;
        StepTally<> readings;
    };

    uint32_t path_of(const Node* node);
    void move_cell(Key key, Cell cell);
    void fold_stacks();
    void merge_ended_threads();
    Figures cpu_figures() const;

    Stretches stretches_;
    Paths paths_, categories_;
    std::unordered_map<Key, Cell, HashOfKey> cells_;
    std::map<uint64_t, KnownThread> threads_;
    size_t ended_threads_ = 0;
    std::map<uint64_t, std::vector<std::pair<Key, int64_t>>> slow_steps_;  // by number
    std::map<std::string_view, CpuTally> cpu_;
    Figures blocks_, beside_gil_;
    uint64_t torn_ = 0, folded_ = 0;
};

}  // namespace scopeline::detail
