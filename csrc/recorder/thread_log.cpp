#include "recorder/thread_log.hpp"

#include "recorder/registry.hpp"

namespace scopeline::detail {

const Trail* ThreadLog::trail_of(Node& node, uint64_t recording) {
    if (node.trail || node.is_link || !node.parent) return node.trail;
    const Trail* above = trail_of(*node.parent, recording);
    if (node.kind != Node::Kind::scope) return above;

    auto trail = std::make_shared<Trail>();
    trail->above = held(above);
    trail->name = node.name;
    const uint64_t hash = mixed(above ? above->key.path : mixed(recording, node.claim), node.id);
    const bool is_under_guard = node.claim && node.claim == claim_on_scopes(guard_of(node.claim));
    trail->key = {recording, hash << 2 | 2 | is_under_guard};
    trail->depth = uint16_t((above ? above->depth : 0) + 1);
    trail->claim = node.claim;
    trail->is_automatic = node.is_automatic();
    trail->is_top_guard = node.is_top_guard();
    const std::lock_guard lock(registry().mutex);
    const bool is_current = registry().settings.recording == recording;
    tree.keep_trail(node, is_current ? registry().trails.offer(trail) : trail);
    return node.trail;
}

Node* ThreadLog::link_to(const Parent& parent, Node& below) {
    if (Node* known = children.find(&below, parent.link_id())) return known;
    shares_calls = true;
    std::unique_lock lock(registry().mutex);
    const bool is_current = parent.path && parent.recording == registry().settings.recording;
    TrailRef trail = is_current ? registry().trails.find(parent) : nullptr;
    lock.unlock();
    if (trail) return tree.link(below, parent.link_id(), trail, trail->claim);
    if (is_current) count(Loss::parents);
    const Claim claim = parent.is_under_guard() ? claim_on_scopes(guard_without_session) : 0;
    return tree.link(below, is_current ? mixed(1, claim) : parent.link_id(), nullptr, claim);
}

}  // namespace scopeline::detail
