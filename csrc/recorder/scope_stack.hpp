// The active stack of a thread, with the accounting of every way a call goes on or off it.
#pragma once

#include <optional>

#include "recorder/gpu_scope_stack.hpp"

namespace scopeline::detail {

// The stack of a task that waits. Its calls' clocks keep running.
struct ParkedStack {
    Node* floor = nullptr;
    uint64_t track = 0;
    std::vector<Frame> frames;  // outermost first
    uint64_t untimed = 0;
    GpuScopeStack gpu_scopes{};
    uint64_t call = 0;
};

// An exit that is handled late, or on another call's behalf, cannot end a GPU measurement.
enum class Timing { on_time, late };

class ScopeStack {
  public:
    explicit ScopeStack(ThreadLog& log);

    bool empty() const { return log_.current == log_.floor; }

    // Opens a call under the current one. Its clock starts at `frame.start`, or else now.
    // Without a name it goes to the overflow row. Returns the start.
    Ticks push(const Name* name, Frame frame, Target&& target);
    bool try_push_with_gpu_scope(const Name& name, Owner owner, Target& target);
    bool try_finish_with_gpu_scope(const Exit& exit, Ticks end);
    bool needs_stream(Device declared) const { return gpu_scopes_.needs_stream(log_, declared); }

    // Both take the top call off.
    Frame finish(Ticks end, Timing timing);
    SuspendedFrame suspend(Ticks end);

    // Continues a call that was suspended on this or another thread, under the current one.
    void resume(SuspendedFrame call, bool same_log, Ticks start);

    // For an outermost call on the stack, which then ends off the hot path.
    void mark(Node& node);

    // For the top call: time that it spent on no stack, and that no call below it has.
    void add_time_away(Ticks time);

    // Takes time that has just passed out of the open calls' figures. Their spans keep it.
    void leave_out(Ticks time);

    // How many calls lie above the topmost that `matches`.
    template <class Predicate>
    std::optional<size_t> find(Predicate matches) const {
        size_t above = 0;
        for (auto frame = nested_.rbegin(); frame != nested_.rend(); ++frame, ++above)
            if (matches(*frame)) return above;
        for (Node* node = log_.current; node != log_.floor; node = below(*node), ++above)
            if (matches(frame_of(*node))) return above;
        return std::nullopt;
    }
    Frame top() const { return nested_.empty() ? frame_of(*log_.current) : nested_.back(); }

    // Whether an exit belongs to a call too deep to have a frame. `above` is what find() said.
    bool absorb_untimed(std::optional<size_t> above);

    void park(ParkedStack& into);
    void unpark(ParkedStack& from);
    // Moves a stack that is parked in another tree to this one, which has all its paths.
    void adopt(ParkedStack& stack);

    void note_inputs(uint64_t key) {
        if (top().has_gpu_scope) gpu_scopes_.note_inputs(key);
    }
    void clear_gpu_scopes() { gpu_scopes_.clear(); }

  private:
    static Frame frame_of(Node& node);
    Node* below(const Node& node) const {
        return log_.is_linked(node) ? node.parent->parent : node.parent;
    }
    bool make_room(Node& node, Ticks duration);
    void give_mark(Frame& frame) const;
    Ticks pop(const Frame& frame, Ticks end, bool is_piece);
    void activate(const Frame& frame);
    void activate_in_node(const Frame& frame);
    void store_in_node(const Frame& frame);

    ThreadLog& log_;
    std::vector<Frame> nested_;
    uint64_t untimed_ = 0;
    GpuScopeStack gpu_scopes_;
};

}  // namespace scopeline::detail
