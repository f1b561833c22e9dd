#include "session/wait_meter.hpp"

#include "profile/analysis/waits.hpp"
#include "profile/lists.hpp"

namespace scopeline::detail {
namespace {

bool lies_under(const Node* node, const Node* outer) {
    while (node && node != outer) node = node->parent;
    return node;
}

}  // namespace

std::optional<Ticks> WaitMeter::read(const ThreadLog& log, const Window& window, Ticks time) {
    const bool is_first = std::exchange(serial_, log.serial) != log.serial;
    if (is_first) waits_.clear(), known_nodes_ = 0;
    look_at_new_nodes(log);
    if (waits_.empty()) return std::nullopt;
    const ThreadSnapshot in_window = is_first ? read_thread(log, window, {time}) : ThreadSnapshot();
    Ticks waited = 0;
    for (Wait& wait : waits_) {
        const Ticks total = NodeCopy(*wait.node, false).at(time).total;
        const Ticks more = ticks_between(std::exchange(wait.total, total), total);
        if (!is_first)
            waited += more;
        else if (const uint32_t at = in_window.position_of(wait.node->index); at != none)
            waited += in_window.values[at].total;
    }
    return waited;
}

std::vector<Ticks> WaitMeter::waits_among(const std::vector<SpanCopy>& spans) const {
    std::vector<Ticks> found;
    for (const SpanCopy& span : spans)
        if (any_in(waits_, [&](const Wait& wait) { return wait.node->index == span.node; }))
            found.push_back(ticks_between(span.start, span.end));
    return found;
}

void WaitMeter::look_at_new_nodes(const ThreadLog& log) {
    std::vector<const Node*> fresh;
    for (const Node* node = log.tree.newest(); node && node->index >= known_nodes_;
         node = node->older)
        fresh.push_back(node);
    for (auto node = fresh.rbegin(); node != fresh.rend(); ++node) {
        add(**node);
        known_nodes_ = (*node)->index + 1;
    }
}

void WaitMeter::add(const Node& node) {
    if (node.category == communication_category) {
        erase_where(waits_, [&](const Wait& wait) { return lies_under(&node, wait.node); });
        waits_.push_back({&node});
    } else if (node.category.empty() && is_named_as_wait(node.name) &&
               !any_in(waits_, [&](const Wait& wait) { return lies_under(&node, wait.node); })) {
        waits_.push_back({&node});
    }
}

}  // namespace scopeline::detail
