#include "recorder/baselines.hpp"

#include "base/error_boundary.hpp"

namespace scopeline::detail {
namespace {

bool has_waiting_calls(const Node& node) {
    return node.parked || node.suspended != node.resumed_elsewhere;
}

}  // namespace

Baseline::Saved* Baseline::save(const Node& node) {
    if (node.index >= first_node || !node.matters_to(view)) return nullptr;
    if (const auto known = saved_.find(&node); known != saved_.end()) return &known->second;
    Saved& saved = saved_.try_emplace(&node, node, newest_, start).first->second;
    newest_.release(&saved);
    return &saved;
}

void Baselines::follow(const Windows& windows, uint64_t serial, size_t nodes,
                       const Counters& counters, std::optional<Ticks> not_before) {
    std::vector<std::shared_ptr<Baseline>> open;
    for (const auto& window : windows) {
        std::shared_ptr<Baseline>& baseline = window->baselines[serial];
        if (!baseline)
            baseline = std::make_shared<Baseline>(not_before.value_or(window->start), nodes,
                                                  counters, window->view);
        if (!std::exchange(baseline->is_followed, true)) begin_era();
        open.push_back(baseline);
    }
    open_ = std::move(open);
}

bool Baselines::any_began_with_over(size_t nodes) const {
    return std::any_of(open_.begin(), open_.end(),
                       [&](const auto& baseline) { return baseline->first_node > nodes; });
}

Ticks Baselines::within_all(Ticks start, Ticks end) const {
    for (const auto& baseline : open_)
        if (is_before(start, baseline->start)) start = baseline->start;
    return ticks_between(start, end);
}

void Baselines::note_call(Node& node, Ticks duration, Ticks end, bool late) {
    if (node.usual_min <= duration && duration <= node.usual_max) return;
    for (const auto& baseline : open_)
        if (Baseline::Saved* saved = baseline->save(node))
            if (!late || !is_before(end, baseline->start)) saved->extremes.add(duration, end);
    if (!late) node.make_usual(duration);
}

std::vector<const Node*> Baselines::waiting() const {
    std::vector<const Node*> nodes;
    const std::lock_guard lock(waiting_mutex_);
    for (const Node* node : waiting_)
        if (has_waiting_calls(*node) || node->start) nodes.push_back(node);
    return nodes;
}

bool Baselines::prepare_first_change(Node& node) noexcept {
    return error_boundary([&] {
        for (const auto& baseline : open_) baseline->save(node);
        changed_.push_back(&node);
        node.era = era_;
        return true;
    });
}

void Baselines::list_as_waiting(Node& node) noexcept {
    error_boundary([&] {
        const std::lock_guard lock(waiting_mutex_);
        waiting_.push_back(&node);
        node.is_listed_as_waiting = true;
    });
}

void Baselines::begin_era() {
    ++era_;
    for (Node* node : changed_) node->forget_usual();
    changed_.clear();
    const std::lock_guard lock(waiting_mutex_);
    const auto is_over = [](Node* node) {
        return !(node->is_listed_as_waiting = has_waiting_calls(*node));
    };
    waiting_.erase(std::remove_if(waiting_.begin(), waiting_.end(), is_over), waiting_.end());
}

}  // namespace scopeline::detail
