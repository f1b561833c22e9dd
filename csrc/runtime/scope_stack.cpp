#include "runtime/scope_stack.hpp"

#include <algorithm>

#include "runtime/clock.hpp"
#include "runtime/limits.hpp"

namespace scopeline::detail {

ScopeStack::ScopeStack(ThreadLog& log) : log_(log) { log.current = log.floor = &log.tree.root(); }

Ticks ScopeStack::push(const Name* name, Frame frame) {
    Node& current = *log_.current;
    frame.nested = current.kind == Node::Kind::overflow;
    if (frame.nested && nested_.size() >= limits::overflow_depth) {
        ++untimed_;
        log_.count(Loss::untimed);
        return frame.start;
    }
    frame.node = frame.nested ? &current
                 : name       ? &log_.tree.child(current, *name)
                              : &log_.tree.overflow(current);
    Node& node = *frame.node;
    if (node.kind == Node::Kind::overflow && name)
        log_.count(node.depth > limits::depth ? Loss::depth : Loss::paths);

    if (!frame.start) frame.start = now();
    activate(frame);
    if (frame.nested) node.nested += 1;
    return frame.start;
}

Frame ScopeStack::finish(Ticks end) {
    const Frame frame = top();
    Node& node = *frame.node;
    log_.tree.widen_histogram(node, frame.carried + ticks_between(frame.start, end));

    const SlowUpdate update(node);
    Ticks duration;
    pop(end, duration);
    node.add_any_call(frame.carried + duration, end);
    // The sum takes the whole call; the total holds these parts of it already.
    node.adjustment -= frame.carried + (frame.nested ? duration : 0);
    return frame;
}

Frame ScopeStack::suspend(Ticks end) {
    Node& node = *log_.current;
    const SlowUpdate update(node);
    Ticks duration;
    Frame frame = pop(end, duration);
    frame.carried += duration;
    if (!frame.nested) node.adjustment += duration;
    node.suspended += 1;
    return frame;
}

void ScopeStack::resume(Frame frame, bool same_log, Ticks start) {
    Node& before = *frame.node;
    const Name name{before.id, before.name, before.language};
    frame.start = start;
    if (!same_log) {
        before.resumed_elsewhere.fetch_add(1, std::memory_order_relaxed);
        push(before.kind == Node::Kind::scope ? &name : nullptr, frame);
        return;
    }
    const SlowUpdate update(before);
    before.suspended -= 1;
    push(before.kind == Node::Kind::scope ? &name : nullptr, frame);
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
    find([&](const Frame& frame) { return into.frames.push_back(frame), false; });
    std::reverse(into.frames.begin(), into.frames.end());
    for (const Frame& frame : into.frames) {
        if (frame.nested) continue;
        const SlowUpdate update(*frame.node);
        frame.node->start = 0;
        frame.node->parked += 1;
        frame.node->adjustment -= frame.start;
    }
    into.floor = log_.floor;
    into.track = log_.track;
    into.untimed = std::exchange(untimed_, 0);
    nested_.clear();
    log_.current.release(log_.floor);
}

void ScopeStack::unpark(ParkedStack& from) {
    log_.current.release(log_.floor = from.floor);
    log_.track = from.track;
    untimed_ = from.untimed;
    for (const Frame& frame : from.frames) {
        const SlowUpdate update(*frame.node);
        activate(frame);
        if (frame.nested) continue;
        frame.node->parked -= 1;
        frame.node->adjustment += frame.start;
    }
    from.frames.clear();
}

void ScopeStack::restart_clocks(Ticks time) {
    for (Frame& frame : nested_) frame.start = time, frame.carried = 0;
    for (Node* node = log_.current; node != log_.floor; node = node->parent) {
        node->start = time + ticks_between(time, node->start);
        node->carried = 0;
    }
}

Frame ScopeStack::frame_of(Node& node) {
    const Owner owner = node.owner;
    if (!(owner & slow_exit_bit)) return {&node, node.id, owner, node.start};
    return {&node, node.call_id, owner & ~slow_exit_bit, node.start, node.carried,
            false, node.leads};
}

Frame ScopeStack::pop(Ticks end, Ticks& duration) {
    const Frame frame = top();
    Node& node = *frame.node;
    if (frame.nested) {
        nested_.pop_back();
        node.nested -= 1;
    } else {
        node.start = 0;
        log_.current.release(node.parent);
    }
    if (int64_t(end - frame.start) < 0) log_.count(Loss::clock);
    duration = ticks_between(frame.start, end);
    log_.ring.append(frame.start, frame.start + duration, log_.track | node.index);
    return frame;
}

void ScopeStack::activate(const Frame& frame) {
    if (frame.nested) return nested_.push_back(frame);
    Node& node = *frame.node;
    const bool plain = !frame.carried && !frame.leads && node.kind == Node::Kind::scope;
    node.owner = plain ? frame.owner : frame.owner | slow_exit_bit;
    node.call_id = frame.id;
    node.carried = frame.carried;
    node.leads = frame.leads;
    node.start = frame.start;
    log_.current.release(&node);
}

}  // namespace scopeline::detail
