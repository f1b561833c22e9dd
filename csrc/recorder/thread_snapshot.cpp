#include "recorder/thread_snapshot.hpp"

#include <unordered_set>

#include "os/clock.hpp"
#include "recorder/registry.hpp"

namespace scopeline::detail {
namespace {

using BaselineRef = std::shared_ptr<const Baseline>;
using SavedByNode = std::unordered_map<const Node*, const Baseline::Saved*>;

BaselineRef baseline_in(const Window* window, const ThreadLog& log) {
    if (!window) return nullptr;
    const std::lock_guard lock(registry().mutex);
    const auto found = window->baselines.find(log.serial);
    return found == window->baselines.end() ? nullptr : found->second;
}

SavedByNode saved_in(const BaselineRef& baseline) {
    SavedByNode all;
    for (auto* saved = baseline ? baseline->newest() : nullptr; saved; saved = saved->older)
        all.emplace(saved->node, saved);
    return all;
}

template <class Map>
auto* value_in(const Map& map, const typename Map::key_type& key) {
    const auto found = map.find(key);
    return found == map.end() ? nullptr : &found->second;
}

// Collects nodes with their ancestors.
class NodeSet {
  public:
    // It starts with the open calls, since one that ends meanwhile is saved before it goes.
    NodeSet(const ThreadLog& log, uint32_t all_from, GuardView view = {})
        : log_(log), all_from_(all_from), view_(std::move(view)) {
        add(log.current.acquire());
        for (const Node* node : log.baselines.waiting())
            if (node->matters_to(view_)) add(node);
    }

    void add(const Node* node) {
        while (node && node->index < all_from_ && older_.insert(node).second) node = node->parent;
    }

    void add_saved(const BaselineRef& baseline) {
        for (auto* saved = baseline ? baseline->newest() : nullptr; saved; saved = saved->older)
            add(saved->node);
    }

    std::vector<const Node*> in_order() && {
        std::vector<const Node*> nodes;
        std::unordered_set<const Node*> hidden_parents;
        for (auto* node = log_.tree.newest(); node && node->index >= all_from_;
             node = node->older) {
            if (node->parent && !node->matters_to(view_) &&
                (hidden_parents.empty() || !hidden_parents.count(node)))
                continue;
            nodes.push_back(node);
            add(node->parent);
            if (!node->parent || node->parent->matters_to(view_)) continue;
            hidden_parents.insert(node->parent);
        }
        const auto newer = ptrdiff_t(nodes.size());
        nodes.insert(nodes.end(), older_.begin(), older_.end());
        std::sort(nodes.begin() + newer, nodes.end(),
                  [](const Node* left, const Node* right) { return left->index > right->index; });
        std::reverse(nodes.begin(), nodes.end());
        return nodes;
    }

  private:
    const ThreadLog& log_;
    const uint32_t all_from_;
    const GuardView view_;
    std::unordered_set<const Node*> older_;
};

// Leaves in `value` what came after `before`. `saved` has the extremes of most of those calls.
void keep_since(NodeInWindow& value, const NodeSnapshot& before, const Baseline::Saved* saved) {
    // The rest ended as the window opened, which is one call but for a task that is dropped.
    const NodeSnapshot& unsaved_until = saved ? saved->before() : static_cast<NodeSnapshot&>(value);
    const uint64_t unsaved = unsaved_until.calls - before.calls;
    const Ticks unsaved_sum = unsaved_until.sum - before.sum;

    value.min = saved ? Ticks{saved->extremes.min} : UINT64_MAX;
    value.max = saved ? Ticks{saved->extremes.max} : 0;
    if (saved && value.min != UINT64_MAX) value.first_end = saved->extremes.first_end;
    if (unsaved > 0) value.include_in_extremes(unsaved_sum / unsaved);
    if (value.ended_elsewhere && value.ended_elsewhere != before.ended_elsewhere)
        value.include_in_extremes(*value.ended_elsewhere);
    value.subtract(before);
}

class WindowReader {
  public:
    WindowReader(const ThreadLog& log, const Window& window, const ReadOptions& options)
        : log_(log),
          window_(window),
          options_(options),
          handover_(value_in(window.handovers, log.serial)) {}

    ThreadSnapshot read() && {
        // Once the thread has heard of the next window, no exit of this one is under way.
        for (bool settled = false; !settled;) {
            next_ = baseline_in(options_.next, log_);
            copy_nodes();
            settled = next_ || !baseline_in(options_.next, log_);
        }
        // After the copies: a node that had changed by then is saved by now.
        baseline_ = baseline_in(&window_, log_);
        snapshot_.start = baseline_ ? baseline_->start : window_.start;
        snapshot_.window_start = window_.start;
        end_where_the_next_begins();
        subtract_start();
        return std::move(snapshot_);
    }

  private:
    void copy_nodes() {
        end_ = log_.counters();  // first, so that every event's node is read
        snapshot_.track = uint32_t(log_.track >> 32);
        const BaselineRef baseline = baseline_in(&window_, log_);
        NodeSet nodes(log_, baseline ? baseline->first_node : UINT32_MAX, window_.view);
        nodes.add_saved(baseline);
        nodes.add_saved(next_);
        if (handover_)
            for (const auto& busy : handover_->busy) nodes.add(busy.first);
        snapshot_.nodes = std::move(nodes).in_order();

        snapshot_.values.assign(snapshot_.nodes.size(), {});
        older_.clear();
        busy_.clear();
        for (size_t at = snapshot_.nodes.size(); at-- > 0;) {
            const Node* node = snapshot_.nodes[at];
            NodeCopy copy(*node);
            if (options_.thread_ended) copy.forget_suspended();
            NodeSnapshot& value = snapshot_.values[at];
            value = copy.at(options_.time ? *options_.time : copy.is_running() ? now() : 0);
            if (options_.next && copy.is_busy()) busy_.emplace(node, value);
            if (!baseline || node->index < baseline->first_node)
                older_.emplace(node, std::move(copy));
        }
    }

    void end_where_the_next_begins() {
        if (!options_.next) return;
        if (!next_) {
            options_.next->handovers[log_.serial] = {end_, std::move(busy_)};
            return;
        }
        end_ = next_->counters;
        const SavedByNode saved = saved_in(next_);
        for (size_t at = 0; at < snapshot_.nodes.size(); ++at) {
            NodeSnapshot& value = snapshot_.values[at];
            if (snapshot_.nodes[at]->index >= next_->first_node) value = {};
            const auto* one = value_in(saved, snapshot_.nodes[at]);
            if (!one) continue;
            value = (*one)->before();
            // If it first changed in the next window, our copy is too new to start from.
            older_.insert_or_assign((*one)->node, (*one)->unchanged);
        }
    }

    void subtract_start() {
        const SavedByNode all_saved = saved_in(baseline_);
        for (size_t at = 0; at < snapshot_.nodes.size(); ++at) {
            const Node* node = snapshot_.nodes[at];
            NodeInWindow& value = snapshot_.values[at];
            value.lifetime_total = value.total;
            if (baseline_ && node->index >= baseline_->first_node) continue;
            if (next_ && node->index >= next_->first_node) continue;
            const auto* found = value_in(all_saved, node);
            const Baseline::Saved* saved = found ? *found : nullptr;
            const NodeSnapshot before = start_of(node, saved);
            keep_since(value, before, saved);
            const bool began_later =
                before.open_since && is_before(snapshot_.start, before.open_since);
            value.open_at_start = before.open - began_later;
            value.open_at_start_since = began_later ? 0 : before.open_since;
        }
        const Counters& start = handover_   ? handover_->counters
                                : baseline_ ? baseline_->counters
                                            : end_;
        snapshot_.end_event = end_.events;
        snapshot_.first_event = std::min(start.events, end_.events);
        for (size_t loss = 0; loss < loss_kinds; ++loss)
            snapshot_.losses[loss] = ticks_between(start.losses[loss], end_.losses[loss]);
    }

    NodeSnapshot start_of(const Node* node, const Baseline::Saved* saved) const {
        if (const NodeSnapshot* busy = handover_ ? value_in(handover_->busy, node) : nullptr)
            return *busy;
        return saved ? saved->before() : older_.at(node).at(snapshot_.start);
    }

    const ThreadLog& log_;
    const Window& window_;
    const ReadOptions& options_;
    const Handover* const handover_;
    BaselineRef baseline_, next_;
    Counters end_;
    std::unordered_map<const Node*, NodeCopy> older_;
    std::unordered_map<const Node*, NodeSnapshot> busy_;
    ThreadSnapshot snapshot_;
};

}  // namespace

uint32_t ThreadSnapshot::position_of(uint32_t index) const {
    // Those that began within the window come last, and but for a guard with no gap.
    const uint32_t from_last = nodes.back()->index - index;
    if (from_last < nodes.size() && nodes.rbegin()[from_last]->index == index)
        return uint32_t(nodes.size() - 1 - from_last);
    const auto at = std::partition_point(nodes.begin(), nodes.end(),
                                         [&](const Node* node) { return node->index < index; });
    return at != nodes.end() && (*at)->index == index ? uint32_t(at - nodes.begin()) : none;
}

ThreadSnapshot read_thread(const ThreadLog& log, const Window& window, const ReadOptions& options) {
    return WindowReader(log, window, options).read();
}

void hide_from_guard(ThreadSnapshot& snapshot, const GuardView& view, bool is_among_requests) {
    snapshot.leaves_out_others = true;
    // What lies around another guard, as a middleware's scope does, is that request's too.
    std::vector<bool> is_around_other(snapshot.nodes.size()), is_around_own(snapshot.nodes.size());
    for (size_t at = snapshot.nodes.size(); at-- > 1;) {
        const Node& node = *snapshot.nodes[at];
        const bool is_own = node.is_guard && guard_of(node.claim) == view.guard;
        snapshot.values[at].is_own_guard = is_own;
        if (is_own || is_around_own[at]) is_around_own[snapshot.parent_of(at)] = true;
        if ((node.is_guard && !is_own) || is_around_other[at])
            is_around_other[snapshot.parent_of(at)] = true;
    }
    std::vector<bool> is_others(snapshot.nodes.size());
    for (size_t at = 1; at < snapshot.nodes.size(); ++at) {
        const Node& node = *snapshot.nodes[at];
        is_others[at] = is_others[snapshot.parent_of(at)] ||
                        (is_around_other[at] && node.kind != Node::Kind::floor) ||
                        (is_among_requests && !node.claim && node.language != Language::native);
        snapshot.values[at].is_hidden = is_around_own[at] || !view.shows(node.claim) ||
                                        (is_others[at] && guard_of(node.claim) != view.guard);
    }
}

ThreadSnapshot read_open_calls(const ThreadLog& log) {
    ThreadSnapshot snapshot;
    snapshot.nodes = NodeSet(log, UINT32_MAX).in_order();
    snapshot.values.resize(snapshot.nodes.size());
    for (size_t at = snapshot.nodes.size(); at-- > 0;) {
        const NodeCopy copy(*snapshot.nodes[at], false);
        static_cast<NodeSnapshot&>(snapshot.values[at]) = copy.at(now());
    }
    return snapshot;
}

void read_totals(const ThreadLog& log, Ticks time, std::vector<Ticks>& totals) {
    const Node* node = log.tree.newest();
    totals.resize(node->index + 1);
    for (; node; node = node->older) {
        // Nearly all are closed. A call that ends meanwhile may count on either side.
        const uint64_t sequence = node->slow_sequence.acquire();
        const bool closed = !node->start && !node->parked;
        totals[node->index] = ticks_between(0, node->sum + node->adjustment);
        std::atomic_thread_fence(std::memory_order_acquire);
        if (!closed || sequence & 1 || node->slow_sequence != sequence)
            totals[node->index] = NodeCopy(*node, false).at(time).total;
    }
}

}  // namespace scopeline::detail
