#include "recorder/scope_stack.hpp"

#include <algorithm>

#include "base/error_boundary.hpp"
#include "base/limits.hpp"
#include "os/clock.hpp"

namespace scopeline::detail {

ScopeStack::ScopeStack(ThreadLog& log) : log_(log) { log.current = log.floor = &log.tree.root(); }

// These two are push() and finish() for the usual call with a GPU scope: on a known path, and not
// suspended, overflowed or leading.
bool ScopeStack::try_push_with_gpu_scope(const Name& name, Owner owner, Target& target) {
    Node* node = log_.children.find(log_.current, name.id);
    if (!node) return false;
    gpu_scopes_.open(log_, *node, name.language, std::move(target));
    Frame frame{node, name.id, owner, log_.gate == Gate::fast ? read_counter() : now()};
    frame.has_gpu_scope = true;
    gpu_scopes_.note_start(frame.start);
    activate_in_node(frame);
    return true;
}

bool ScopeStack::try_finish_with_gpu_scope(const Exit& exit, Ticks end) {
    Node& node = *log_.current;
    const bool usual = node.owner == (exit.owner | slow_exit_bit) &&
                       exit.is_of(node.id, exit.owner) && node.has_gpu_scope && !node.carried &&
                       !node.leads && !node.mark.call && node.kind == Node::Kind::scope &&
                       !log_.is_linked(node);
    if (!usual || !log_.try_exit(&node, end)) return false;
    gpu_scopes_.close(log_, node, end);
    return true;
}

constexpr uint32_t paths_of_busy_thread = 16;

Ticks ScopeStack::push(const Name* name, Frame frame, Target&& target) {
    Node& current = *log_.current;
    frame.nested = current.kind == Node::Kind::overflow;
    if (frame.nested && nested_.size() >= limits::overflow_depth) {
        ++untimed_;
        log_.count(Loss::untimed);
        return frame.start;
    }
    Node* above = target.parent && !frame.nested ? log_.link_to(*target.parent, current) : &current;
    frame.node = frame.nested    ? &current
                 : name && above ? &log_.tree.child(*above, *name)
                                 : &log_.tree.overflow(above ? *above : current);
    Node& node = *frame.node;
    if (node.kind == Node::Kind::overflow && name)
        log_.count(node.depth > limits::depth ? Loss::depth : Loss::paths);

    if (node.index == paths_of_busy_thread && node.sequence == 0) log_.events.prepare_first_pages();

    const Language language = name ? name->language : node.language;
    frame.has_gpu_scope = log_.needs_gpu_scope(target, language);
    if (frame.has_gpu_scope) gpu_scopes_.open(log_, node, language, std::move(target));
    if (!frame.nested && log_.is_linked(node))
        frame.call_below = std::exchange(log_.outer_call, above->trail ? target.parent->call : 0);
    if (!frame.start) frame.start = now();
    if (frame.has_gpu_scope) gpu_scopes_.note_start(frame.start);
    activate(frame);
    if (frame.nested) node.nested += 1;
    return frame.start;
}

// GPU scopes are closed outside the update: the driver may block, and readers wait for an update.
Frame ScopeStack::finish(Ticks end, Timing timing) {
    Frame frame = top();
    give_mark(frame);
    // A stranded call may be resumed only by its own exit, which has read the clock by then.
    if (frame.carried && is_before(end, frame.start)) end = frame.start;
    Node& node = *frame.node;
    const Ticks whole = frame.carried + ticks_between(frame.start, end);
    const bool counts = make_room(node, whole);
    {
        const SlowUpdate update(node);
        const Ticks duration = pop(frame, end, false);
        if (!frame.nested) node.adjustment += duration;
        if (counts) {
            log_.baselines.note_call(node, whole, end, timing == Timing::late);
            node.add_any_call(whole, end);
            node.adjustment -= whole;  // the sum has it now
        }
    }
    if (frame.has_gpu_scope)
        gpu_scopes_.close(log_, node,
                          timing == Timing::on_time ? std::optional(end) : std::nullopt);
    return frame;
}

// A call ends even without memory: left open, it would be the parent of all that follows.
bool ScopeStack::make_room(Node& node, Ticks duration) {
    const bool has_room = log_.baselines.prepare(node) && error_boundary([&] {
                              return log_.tree.widen_histogram(node, duration), true;
                          });
    if (!has_room) log_.count(Loss::untimed);
    return has_room;
}

SuspendedFrame ScopeStack::suspend(Ticks end) {
    Frame frame = top();
    Node& node = *frame.node;
    const uint64_t call = log_.outer_call;
    give_mark(frame);
    log_.shares_calls = true;
    log_.baselines.prepare_to_wait(node);
    {
        const SlowUpdate update(node);
        const Ticks duration = pop(frame, end, true);
        frame.carried += duration;
        if (!frame.nested) node.adjustment += duration;
        node.suspended += 1;
    }
    SuspendedFrame suspended{frame, frame.has_gpu_scope ? gpu_scopes_.latest_target() : Target{}};
    if (!frame.nested && log_.is_linked(node))
        suspended.target.parent = key_of(node.parent->trail, call);
    if (frame.has_gpu_scope) gpu_scopes_.close(log_, node, end);
    return suspended;
}

void ScopeStack::resume(SuspendedFrame call, bool same_log, Ticks start) {
    Node& before = *call.frame.node;
    if (same_log)
        before.suspended -= 1;
    else
        before.resumed_elsewhere.fetch_add(1, std::memory_order_relaxed);
    const Name name = before.as_name();
    call.frame.start = start;
    push(before.kind == Node::Kind::scope ? &name : nullptr, call.frame, std::move(call.target));
}

void ScopeStack::give_mark(Frame& frame) const {
    if (!frame.mark.call && (frame.node->outermost == frame.node || frame.leads))
        frame.mark = {log_.call_number(frame.start, log_.call_salt), frame.start};
}

void ScopeStack::mark(Node& node) {
    Frame frame = frame_of(node);
    give_mark(frame);
    store_in_node(frame);
}

// A link's own total is what it withholds from the call below.
void ScopeStack::add_time_away(Ticks time) {
    const auto add_to = [&](Node& node) {
        log_.baselines.prepare(node);
        const SlowUpdate update(node);
        node.adjustment += time;
    };
    if (!nested_.empty()) return;
    Node& node = *log_.current;
    add_to(node);
    if (log_.is_linked(node)) add_to(*node.parent);
}

void ScopeStack::leave_out(Ticks time) {
    if (empty() || !nested_.empty()) return;
    // Halved, so that a call that has only just begun keeps some time of its own.
    const Frame innermost = top();
    const Ticks age = innermost.carried + ticks_between(innermost.start, now());
    if (time >= age) time = age / 2;
    for (Node* node = log_.current; node != log_.floor; node = below(*node)) {
        Frame frame = frame_of(*node);
        frame.carried -= time;
        if (!log_.baselines.prepare(*node)) continue;
        const SlowUpdate update(*node);
        store_in_node(frame);
        node->adjustment -= time;
    }
}

bool ScopeStack::absorb_untimed(std::optional<size_t> above) {
    if (untimed_ == 0) return false;
    // An exit of a scope outside the overflow row means that those calls never ended.
    const bool absorbed = !above || *above <= nested_.size();
    untimed_ = absorbed ? untimed_ - 1 : 0;
    return absorbed;
}

void ScopeStack::park(ParkedStack& into) {
    into.frames.clear();
    // First, so that a failure leaves no part of the stack in two places.
    into.frames.reserve(log_.current.acquire()->depth - log_.floor->depth + nested_.size());
    find([&](const Frame& frame) { return into.frames.push_back(frame), false; });
    std::reverse(into.frames.begin(), into.frames.end());
    for (const Frame& frame : into.frames) {
        if (frame.nested) continue;
        log_.baselines.prepare_to_wait(*frame.node);
        const SlowUpdate update(*frame.node);
        frame.node->start = 0;
        frame.node->parked += 1;
        frame.node->adjustment -= frame.start;
    }
    into.gpu_scopes = std::exchange(gpu_scopes_, {});
    into.floor = log_.floor;
    into.track = log_.track;
    into.call = log_.outer_call;
    into.untimed = std::exchange(untimed_, 0);
    nested_.clear();
    log_.current.release(log_.floor);
}

void ScopeStack::unpark(ParkedStack& from) {
    log_.current.release(log_.floor = from.floor);
    log_.track = from.track;
    log_.call_salt = log_.salt_for(from.track);
    log_.outer_call = from.call;
    untimed_ = from.untimed;
    gpu_scopes_ = std::exchange(from.gpu_scopes, {});
    for (const Frame& frame : from.frames) {
        log_.baselines.prepare(*frame.node);
        const SlowUpdate update(*frame.node);
        activate(frame);
        if (frame.nested) continue;
        frame.node->parked -= 1;
        frame.node->adjustment += frame.start;
    }
    from.frames.clear();
}

void ScopeStack::adopt(ParkedStack& stack) {
    if (stack.floor) stack.floor = &log_.tree.counterpart(*stack.floor);
    for (Frame& frame : stack.frames) {
        Node& node = *(frame.node = &log_.tree.counterpart(*frame.node));
        log_.baselines.prepare_to_wait(node);
        (frame.nested ? node.nested : node.parked) += 1;
        if (!frame.nested) node.adjustment -= frame.start;
    }
}

Frame ScopeStack::frame_of(Node& node) {
    const Owner owner = node.owner;
    if (!(owner & slow_exit_bit)) return {&node, node.id, owner, node.start};
    return {&node, node.call_id, owner & ~slow_exit_bit, node.start, node.carried,
            false, node.leads,   node.has_gpu_scope,     node.mark,  node.call_below};
}

// Returns the time since the frame's start.
Ticks ScopeStack::pop(const Frame& frame, Ticks end, bool is_piece) {
    Node& node = *frame.node;
    if (frame.nested) {
        nested_.pop_back();
        node.nested -= 1;
    } else {
        node.start = 0;
        log_.current.release(below(node));
    }
    if (is_before(end, frame.start)) log_.count(Loss::clock);
    const Ticks duration = ticks_between(frame.start, end);
    log_.ring.append(frame.start, frame.start + duration,
                     log_.track | node.index | (is_piece ? piece_bit : 0),
                     node.outermost == &node ? frame.mark.call : log_.outer_call);
    if (!frame.nested && log_.is_linked(node)) log_.outer_call = frame.call_below;
    return duration;
}

void ScopeStack::activate(const Frame& frame) {
    frame.nested ? nested_.push_back(frame) : activate_in_node(frame);
}

[[gnu::always_inline]] inline void ScopeStack::store_in_node(const Frame& frame) {
    Node& node = *frame.node;
    const bool plain = !frame.carried && !frame.leads && !frame.mark.call && !frame.has_gpu_scope &&
                       node.kind == Node::Kind::scope && !log_.is_linked(node);
    node.owner = plain ? frame.owner : frame.owner | slow_exit_bit;
    node.call_id = frame.id;
    node.carried = frame.carried;
    node.leads = frame.leads;
    node.has_gpu_scope = frame.has_gpu_scope;
    node.mark = frame.mark;
    node.call_below = frame.call_below;
}

[[gnu::always_inline]] inline void ScopeStack::activate_in_node(const Frame& frame) {
    store_in_node(frame);
    frame.node->start = frame.start;
    log_.current.release(frame.node);
}

}  // namespace scopeline::detail
