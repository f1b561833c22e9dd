// One thread in one recording: whatever the hot path leaves undone. Only that thread calls it.
#pragma once

#include <unordered_map>

#include "os/clock.hpp"
#include "recorder/scope_stack.hpp"

namespace scopeline::detail {

// Identifies a task among those that are alive. The thread's own stack is 0.
using TaskKey = uintptr_t;

class Collector;
using Collectors = std::vector<std::shared_ptr<Collector>>;

class Recorder : public ThreadLog {
  public:
    const uint64_t recording;
    std::weak_ptr<const struct SpanHistory> last_history;  // once it has ended; as the registry's
    Collectors collectors;                                 // of the sessions that are recording
    // The thread's own state for a kind of collector. It is made on first use, and destroyed before
    // the nodes are, or when the sessions change.
    template <class State>
    State& state_for() {
        static constexpr char kind = 0;
        for (const auto& [known, state] : states_)
            if (known == &kind) return *static_cast<State*>(state.get());
        return *static_cast<State*>(
            states_.emplace_back(&kind, std::make_shared<State>(*this)).second.get());
    }
    void leave_collectors() { states_.clear(), collectors.clear(); }

    Recorder(uint64_t recording_number, uint64_t thread_serial)
        : ThreadLog(thread_serial), recording(recording_number) {}

    // As in the registry's settings.
    uint64_t profiler = 0;
    std::vector<uint64_t> open_guards;
    bool is_open(uint64_t guard) const {
        return std::binary_search(open_guards.begin(), open_guards.end(), guard);
    }
    // Renews HotState::cover, and returns it.
    uint64_t find_cover();

    Ticks enter(const Name& scope, Owner owner, Target&& target);
    // The usual cases of enter() and exit(), which change nothing if they return false.
    bool try_enter_quickly(const Name& scope, Owner owner, Target& target) {
        if (target.parent) return false;
        return needs_gpu_scope(target, scope.language)
                   ? stack_.try_push_with_gpu_scope(scope, owner, target)
                   : try_enter(scope.id, owner, now);
    }
    bool try_exit_quickly(const Exit& exit, Ticks end) {
        Node* node = current;
        if (!exit.is_of(node->id, node->owner)) return stack_.try_finish_with_gpu_scope(exit, end);
        if (try_exit(node, end)) return true;
        // Its duration is a record, as many are at first. Only outermost calls are reported.
        if (node->owner & slow_exit_bit || node->outermost == node || node->is_guard) return false;
        return stack_.finish(end, Timing::on_time), true;
    }

    bool needs_stream(Device declared) const { return stack_.needs_stream(declared); }

    // Lets the GPU's time for the top call be found by what it was called with.
    void note_inputs(uint64_t key) { stack_.note_inputs(key); }

    // The call that ended, if one of this thread's stacks held it.
    std::optional<Frame> exit(const Exit& exit, Ticks end);

    void suspend(SuspendedCall& call, Owner owner, Ticks end);
    // False if the call was not suspended in this recording.
    // `current` replaces the streams that were looked up for the last step.
    bool resume(SuspendedCall& call, const Target& current, Ticks start);

    Parent parent_at(Node& node) { return key_of(trail_of(node, recording), call_at(node)); }
    void mark(Node& outermost) { stack_.mark(outermost); }
    // As the open call hands work over, or waits. Its tags are then let go of as it ends.
    void expect_tags_from_elsewhere();
    static inline Relaxed<bool> has_tags_from_elsewhere;
    void leave_out(Ticks time) { stack_.leave_out(time); }
    bool is_in_task() const { return active_ != 0; }
    // False if the thread is on an errand already, or has calls of its own open.
    bool begin_errand(const Parent& parent);
    // Returns the calls that it has left open, or else cuts them short.
    SuspendedCall end_errand(bool may_strand);
    // Ends a stranded call's topmost frame, and leaves the others in it. `next` gets its parent.
    Frame finish_stranded(SuspendedCall& call, Ticks end, Parent& next);

    void switch_task(TaskKey task, Place creator);
    void drop_task(TaskKey task);
    void drop_all();
    // Once the recording is over. Another thread may be the last to let go of the recorder.
    void clear_gpu_scopes();

    // Under the registry's lock.
    void follow(const Windows& windows, std::optional<Ticks> not_before = std::nullopt) {
        baselines.follow(windows, serial, tree.nodes().size(), counters(), not_before);
    }
    // Returns them, with their ends.
    std::vector<std::pair<Frame, Ticks>> finish_calls_ended_elsewhere();

    Place place_of(Node& node) const { return {serial, &node, node.place_key()}; }
    // Null if it is no place of this thread's.
    Node* node_at(const Place& place) const;

    // A tree only grows. Once it is full of paths from before a window, or has many of guards that
    // have come and gone, a new recorder takes over.
    bool is_outgrown_by(const Name& scope);
    // For a new one. The first changes nothing in `old`, and the second needs no more paths.
    void inherit_paths(Recorder& old);
    void inherit_calls(Recorder& old);

  private:
    Frame finish_at(size_t above, Ticks end, bool others_continue, Timing timing = Timing::on_time);
    void cut_short(Ticks end);
    void strand(SuspendedCall& call, size_t count, Ticks end);
    void start_stack(const Place& creator);
    std::pair<Node*, uint64_t> floor_and_call_for(const Place& creator);

    std::vector<std::pair<const char*, std::shared_ptr<void>>> states_;
    ScopeStack stack_{*this};
    TaskKey active_ = 0;
    TaskKey root_task_ = 0;  // the one stack that may stand on the root itself
    std::optional<Parent> errand_;
    ParkedStack own_stack_;  // while a task is active
    std::unordered_map<TaskKey, ParkedStack> parked_;
    size_t inherited_nodes_ = 1, inherited_claims_ = 0;
    std::unordered_map<uint64_t, Node*> inherited_;  // by key
};

// For any thread. The first finds calls on `log`'s active stack, innermost first, and the second
// ends one as far as readers are concerned.
std::vector<Node*> calls_open_elsewhere(ThreadLog& log, const Exit& exit);
void end_from_elsewhere(Node& node, Ticks end);

}  // namespace scopeline::detail
