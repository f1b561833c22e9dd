#include "recorder/recorder.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "os/clock.hpp"

namespace scopeline::detail {

Ticks Recorder::enter(const Name& scope, Owner owner, Target&& target, bool leads) {
    Frame frame;
    frame.id = scope.id;
    frame.owner = owner;
    frame.leads = leads;
    return stack_.push(&scope, frame, std::move(target));
}

std::optional<Frame> Recorder::exit(const Exit& exit, Ticks end) {
    const auto is_call = [&](const Frame& frame) {
        return exit.is_surely_of(frame.id, frame.owner);
    };
    auto above = stack_.find([&](const Frame& frame) { return exit.is_of(frame.id, frame.owner); });
    if (!above)
        above = stack_.find(
            [&](const Frame& frame) { return exit.has_name_of(frame.id, frame.owner); });
    if (stack_.absorb_untimed(above)) return Frame{};
    if (above) return finish_at(*above, end, exit.kind == Exit::Kind::consumed);
    if (!exit.may_be_elsewhere()) return std::nullopt;

    const auto holds_call = [&](const ParkedStack& stack) {
        return std::any_of(stack.frames.begin(), stack.frames.end(), is_call);
    };
    const auto task = std::find_if(parked_.begin(), parked_.end(),
                                   [&](const auto& item) { return holds_call(item.second); });
    if (task == parked_.end() && !holds_call(own_stack_)) return std::nullopt;

    ParkedStack active;
    ParkedStack& holder = task == parked_.end() ? own_stack_ : task->second;
    stack_.park(active);
    stack_.unpark(holder);
    const Frame frame = finish_at(*stack_.find(is_call), end, true);
    stack_.park(holder);
    stack_.unpark(active);
    return frame;
}

// Calls above the one that ends either still run, and move down to its parent, or were left open
// by code that has stopped running, and end with it.
Frame Recorder::finish_at(size_t above, Ticks end, bool others_continue, Timing timing) {
    std::vector<SuspendedFrame> running;
    for (; above > 0; --above) {
        if (others_continue)
            running.push_back(stack_.suspend(end));
        else
            cut_short(end);
    }
    const Frame frame = stack_.finish(end, timing);
    for (auto next = running.rbegin(); next != running.rend(); ++next)
        stack_.resume(std::move(*next), true, end);
    return frame;
}

void Recorder::cut_short(Ticks end) {
    stack_.finish(end, Timing::late);
    count(Loss::cut_short);
}

void Recorder::suspend(SuspendedCall& call, Owner owner, Ticks end) {
    const auto above = stack_.find([&](const Frame& frame) { return frame.owner == owner; });
    if (!above) return;
    if (call.log.get() != this) call.log = shared_from_this();
    call.recording = recording;
    call.frames.resize(*above + 1);
    for (size_t at = *above + 1; at-- > 0;) call.frames[at] = stack_.suspend(end);
}

bool Recorder::resume(SuspendedCall& call, const Target& latest) {
    const bool continues = !call.frames.empty() && call.recording == recording;
    if (continues) {
        const Ticks start = now();
        for (SuspendedFrame& saved : call.frames) {
            if (saved.target.source != Target::Source::given)
                saved.target = {saved.target.device, latest.source, latest.stream, latest.owner};
            stack_.resume(std::move(saved), call.log.get() == this, start);
        }
    }
    call.frames.clear();
    return continues;
}

void Recorder::switch_task(TaskKey task, Place creator) {
    if (task == active_ && (task == 0 || !stack_.empty())) return;
    const bool kept = active_ != 0 && !stack_.empty();
    if (active_ == 0 || kept) stack_.park(kept ? parked_[active_] : own_stack_);
    active_ = task;  // even if there is no memory for its floor, the last one is parked by now

    if (const auto waiting = parked_.find(task); waiting != parked_.end()) {
        stack_.unpark(waiting->second);
        parked_.erase(waiting);
    } else if (task == 0 && !own_stack_.frames.empty()) {
        stack_.unpark(own_stack_);
    } else {
        ParkedStack fresh{&floor_for(task, creator), uint64_t{uint32_t(task >> 4)} << 32, {}};
        stack_.unpark(fresh);
    }
}

Node& Recorder::floor_for(TaskKey task, Place creator) {
    Node* parent = &tree.root();
    if (Node* known = task != 0 ? node_at(creator) : nullptr)
        parent = known;
    else if (task != 0 && !own_stack_.frames.empty())
        parent = own_stack_.frames.back().node;

    // While only one stack has outermost scopes, they add up to the thread's tracked time.
    if (tree.nodes().size() == 1) root_task_ = task;
    return parent == &tree.root() && task == root_task_ ? *parent : tree.task_floor(*parent);
}

void Recorder::drop_task(TaskKey task) {
    const auto waiting = parked_.find(task);
    if (task != active_ && waiting == parked_.end()) return;
    ParkedStack active;
    if (task != active_) {
        stack_.park(active);
        stack_.unpark(waiting->second);
        parked_.erase(waiting);
    }
    for (const Ticks end = now(); !stack_.empty();) cut_short(end);
    if (task != active_) stack_.unpark(active);
}

void Recorder::drop_all() {
    switch_task(0, {});
    while (!parked_.empty()) drop_task(parked_.begin()->first);
    drop_task(0);
}

void Recorder::clear_gpu_scopes() {
    stack_.clear_gpu_scopes();
    own_stack_.gpu_scopes.clear();
    leave_collectors();
    parked_.clear();
}

Node* Recorder::node_at(const Place& place) const {
    if (place.serial == serial) return place.node;
    const auto found = place.node ? inherited_.find(place.key) : inherited_.end();
    return found == inherited_.end() ? nullptr : found->second;
}

void Recorder::inherit_paths(Recorder& old) {
    const auto inherit = [&](const ParkedStack& stack) {
        if (stack.floor)
            tree.counterpart(stack.frames.empty() ? *stack.floor : *stack.frames.back().node);
    };
    tree.counterpart(*old.current);
    inherit(old.own_stack_);
    for (const auto& task : old.parked_) inherit(task.second);
    // Tasks that are between two scopes go on under the one that created them.
    const size_t most = tree.nodes().size() + limits::inherited_task_parents;
    for (const Node* node : old.tree.nodes())
        if (node->task_floor && tree.nodes().size() < most &&
            tree.has_room_for({0, node->name, node->language, node->category}))
            tree.counterpart(*node->task_floor);

    for (Node* node : tree.nodes()) inherited_.emplace(node->key, node);
    inherited_nodes_ = tree.nodes().size();
}

void Recorder::inherit_calls(Recorder& old) {
    ParkedStack active;
    old.stack_.park(active);
    active_ = old.active_;
    root_task_ = old.root_task_;
    own_stack_ = std::move(old.own_stack_);
    parked_ = std::move(old.parked_);
    stack_.adopt(own_stack_);
    for (auto& task : parked_) stack_.adopt(task.second);
    stack_.adopt(active);
    stack_.unpark(active);

    name = old.name;
    system_id = old.system_id;
    token_salt = old.token_salt;
    detours = old.detours;
    gpu_records = old.gpu_records;
}

void Recorder::finish_calls_ended_elsewhere() {
    Ticks end = 0;
    const auto ended = [&](const Frame& frame) {
        if (frame.nested || frame.node->ended_elsewhere_start.acquire() != frame.start)
            return false;
        frame.node->ended_elsewhere_start = 0;
        end = frame.node->ended_elsewhere_at;
        return true;
    };
    while (const auto above = stack_.find(ended)) finish_at(*above, end, true, Timing::late);
}

bool end_from_elsewhere(ThreadLog& log, const Exit& exit, Ticks end) {
    for (Node* node = log.current.acquire(); node; node = node->parent) {
        const Ticks start = node->start;
        if (!start || !exit.is_surely_of(node->id, node->owner & ~slow_exit_bit)) continue;
        node->ended_elsewhere_at = end;
        node->ended_elsewhere_start.release(start);
        return true;
    }
    return false;
}

}  // namespace scopeline::detail
