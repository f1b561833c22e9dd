#include "recorder/recorder.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "os/clock.hpp"

namespace scopeline::detail {

uint64_t Recorder::find_cover() {
    const Claim claim = current.acquire()->claim;
    cover = is_open(guard_of(claim)) ? guard_of(claim) : profiler;
    covered_claim = cover ? claim : UINT64_MAX;
    return cover;
}

Ticks Recorder::enter(const Name& scope, Owner owner, Target&& target) {
    Frame frame;
    frame.id = scope.id;
    frame.owner = owner;
    frame.leads = scope.guard;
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

bool Recorder::resume(SuspendedCall& call, const Target& latest, Ticks start) {
    const bool continues = !call.frames.empty() && call.recording == recording;
    for (size_t at = 0; continues && at < call.frames.size(); ++at) {
        SuspendedFrame& saved = call.frames[at];
        if (Target& target = saved.target; target.source != Target::Source::given)
            target = {target.device, latest.source, latest.stream,
                      latest.owner,  false,         target.parent};
        if (call.stranded_at) saved.frame.carried += ticks_between(call.stranded_at, start);
        stack_.resume(std::move(saved), call.log.get() == this, start);
        if (call.stranded_at) stack_.add_time_away(baselines.within_all(call.stranded_at, start));
    }
    call.frames.clear();
    return continues;
}

bool Recorder::begin_errand(const Parent& parent) {
    if (errand_ || !(active_ == 0 ? stack_.empty() : own_stack_.frames.empty())) return false;
    errand_ = parent;
    if (active_ == 0) start_stack({});
    return true;
}

SuspendedCall Recorder::end_errand(bool may_strand) {
    SuspendedCall left;
    if (!errand_) return left;
    const Parent parent = *std::exchange(errand_, std::nullopt);
    switch_task(0, {});
    size_t open = 0;
    stack_.find([&](const Frame&) { return ++open, false; });
    if (open > 0 && may_strand) {
        strand(left, open, now());
        if (Target& first = left.frames.front().target; !first.parent) first.parent = parent;
    }
    drop_task(0);
    start_stack({});
    return left;
}

Frame Recorder::finish_stranded(SuspendedCall& call, Ticks end, Parent& next) {
    const size_t others = call.frames.size() - 1;
    resume(call, {}, end);
    next = parent_at(*stack_.top().node->parent);
    const Frame frame = stack_.finish(end, Timing::late);
    strand(call, others, end);
    return frame;
}

void Recorder::strand(SuspendedCall& call, size_t count, Ticks end) {
    call = {shared_from_this(), recording, std::vector<SuspendedFrame>(count), end};
    while (count-- > 0) call.frames[count] = stack_.suspend(end);
}

void Recorder::expect_tags_from_elsewhere() {
    Node* outermost = current.acquire()->outermost;
    if (outermost && has_tags_from_elsewhere) mark(*outermost);
}

void Recorder::switch_task(TaskKey task, Place creator) {
    if (task == active_ && (task == 0 || !stack_.empty())) return;
    const bool kept = active_ != 0 && !stack_.empty();
    expect_tags_from_elsewhere();
    if (active_ == 0 || kept) stack_.park(kept ? parked_[active_] : own_stack_);
    active_ = task;  // even if there is no memory for its floor, the last one is parked by now

    if (const auto waiting = parked_.find(task); waiting != parked_.end()) {
        stack_.unpark(waiting->second);
        parked_.erase(waiting);
    } else if (task == 0 && !own_stack_.frames.empty()) {
        stack_.unpark(own_stack_);
    } else {
        start_stack(creator);
    }
}

void Recorder::start_stack(const Place& creator) {
    const auto [bottom, part_of] = floor_and_call_for(creator);
    ParkedStack fresh{bottom, uint64_t{uint32_t(active_ >> 4)} << 32, {}};
    fresh.call = bottom->is_top ? 0 : part_of;
    stack_.unpark(fresh);
}

std::pair<Node*, uint64_t> Recorder::floor_and_call_for(const Place& creator) {
    // Tasks that each detach themselves and start the next would make a chain without end.
    constexpr int longest_detour = 8;
    Node* known = is_in_task() ? node_at(creator) : nullptr;
    if (known && !(known->trail && known->depth > known->trail->depth + longest_detour))
        return {&tree.task_floor(*known), creator.parent.call};
    if (const Parent& parent = creator.parent;
        is_in_task() && (parent.recording == recording || parent.is_under_guard()))
        if (Node* link = link_to(parent, tree.task_floor(tree.root()))) return {link, parent.call};
    if (is_in_task() && !own_stack_.frames.empty()) {
        Node& around = *own_stack_.frames.back().node;
        uint64_t part_of = own_stack_.call;
        for (const Frame& frame : own_stack_.frames)
            if (frame.node == around.outermost)
                part_of = frame.mark.call ? frame.mark.call : call_number(frame.start, salt_for(0));
        return {&tree.task_floor(around), part_of};
    }

    // While only one stack at a time has outermost scopes, they add up to the tracked time.
    if (root_task_ == 0 || parked_.count(root_task_) == 0) root_task_ = active_;
    Node& bottom = active_ == root_task_ ? tree.root() : tree.task_floor(tree.root());
    // A pool's work is not that of the guard under which its thread was started.
    if (!errand_ || !(errand_->path || bottom.claim)) return {&bottom, 0};
    if (Node* link = link_to(*errand_, bottom)) return {link, errand_->call};
    count(Loss::parents);
    return {&bottom, 0};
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

bool Recorder::is_outgrown_by(const Name& scope) {
    const bool has_many_guards = tree.claims() > inherited_claims_ + limits::claims &&
                                 tree.nodes().size() > inherited_nodes_ + limits::claimed_nodes;
    return has_many_guards ||
           (!tree.has_room_for(scope) && baselines.any_began_with_over(inherited_nodes_) &&
            (scope.guard || !children.find(current, scope.id)));
}

void Recorder::inherit_paths(Recorder& old) {
    tree.root().claim = old.tree.root().claim;
    const auto inherit = [&](const ParkedStack& stack) {
        if (stack.floor)
            tree.counterpart(stack.frames.empty() ? *stack.floor : *stack.frames.back().node);
    };
    tree.counterpart(*old.current);
    inherit(old.own_stack_);
    for (const auto& task : old.parked_) inherit(task.second);
    // Tasks that are between two scopes go on under the one that created them. Guards come so
    // quickly that their paths would not last among the latest parents.
    const size_t most = tree.nodes().size() + limits::inherited_task_parents;
    const auto is_over = [&](Claim claim) {
        return claim != tree.root().claim && claim && !old.is_open(guard_of(claim));
    };
    for (const Node* node : old.tree.nodes())
        if ((node->task_floor || (node->trail && old.is_open(guard_of(node->claim)))) &&
            tree.nodes().size() < most && !is_over(node->claim) &&
            tree.has_room_for(node->as_name()))
            tree.counterpart(node->task_floor ? *node->task_floor : *node);

    for (Node* node : tree.nodes()) inherited_.emplace(node->place_key(), node);
    inherited_claims_ = tree.claims();
    inherited_nodes_ = tree.nodes().size();
}

void Recorder::inherit_calls(Recorder& old) {
    ParkedStack active;
    old.stack_.park(active);
    active_ = old.active_;
    root_task_ = old.root_task_;
    errand_ = old.errand_;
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
    cover = old.cover;
    shares_calls = bool(old.shares_calls);
}

std::vector<std::pair<Frame, Ticks>> Recorder::finish_calls_ended_elsewhere() {
    std::vector<std::pair<Frame, Ticks>> finished;
    Ticks end = 0;
    const auto ended = [&](const Frame& frame) {
        if (frame.nested || frame.node->ended_elsewhere_start.acquire() != frame.start)
            return false;
        frame.node->ended_elsewhere_start = 0;
        end = frame.node->ended_elsewhere_at;
        return true;
    };
    while (const auto above = stack_.find(ended))
        finished.emplace_back(finish_at(*above, end, true, Timing::late), end);
    return finished;
}

std::vector<Node*> calls_open_elsewhere(ThreadLog& log, const Exit& exit) {
    std::vector<Node*> found;
    for (Node* node = log.current.acquire(); node; node = node->parent) {
        const Ticks start = node->start;
        if (start && start != node->ended_elsewhere_start &&
            exit.is_surely_of(node->name_id, node->owner & ~slow_exit_bit))
            found.push_back(node);
    }
    return found;
}

void end_from_elsewhere(Node& node, Ticks end) {
    node.ended_elsewhere_at = end;
    node.ended_elsewhere_start.release(node.start);
}

}  // namespace scopeline::detail
