// Tells when one callback holds a thread's event loop. A loop enters a context for each, so a
// thread that stays in a callback and changes no context is in the same one.
#pragma once

#include <utility>

#include "collectors/samples/stack_name.hpp"

namespace scopeline::detail {

// A sample in a callback that has blocked its loop.
struct BlockingSample {
    std::string stack;  // with its state
    int64_t weight;
    int64_t so_far = 0;  // of that block
    bool is_first = false;
};

class LoopWatch {
  public:
    // `holds_up_scopes` says that another task has a scope open.
    void add(const StackName& stack, ThreadState state, uint64_t context_changes,
             bool holds_up_scopes, int64_t weight, std::vector<BlockingSample>& found) {
        if (std::exchange(context_changes_, context_changes) != context_changes ||
            !stack.is_in_callback) {
            held_.clear();
            so_far_ = 0;
            is_blocked_ = false;
        }
        // Until then it is starting up, or a program that only happens to run in a task.
        has_served_ = has_served_ || (stack.is_in_loop && !stack.is_in_callback);
        if (!stack.is_in_callback || !(has_served_ || holds_up_scopes) || stack.is_import) return;

        so_far_ += weight;
        held_.push_back({state_name(state) + stack.in_callback, weight});
        // The first sample's time may have come before the callback.
        if (!is_blocked_ && (held_.size() < least_samples || so_far_ - held_[0].weight < shortest))
            return;
        held_.front().is_first = !std::exchange(is_blocked_, true);
        for (BlockingSample& sample : held_) {
            sample.so_far = so_far_;
            found.push_back(std::move(sample));
        }
        held_.clear();
    }

  private:
    static constexpr int64_t shortest = 80'000'000;
    static constexpr size_t least_samples = 4;  // a process that was stopped has few

    uint64_t context_changes_ = 0;
    bool has_served_ = false, is_blocked_ = false;
    int64_t so_far_ = 0;
    std::vector<BlockingSample> held_;
};

}  // namespace scopeline::detail
