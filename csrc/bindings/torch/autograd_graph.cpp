// Nodes do not say which thread made them, and every thread counts from 0. So a model's outputs
// are stamped with a trail and a range of numbers, and any other node is the calling thread's.
#include "bindings/torch/autograd_graph.hpp"

#include <map>

namespace scopeline::detail {
namespace {

class AutogradGraph {
  public:
    AutogradGraph(nb::list roots, NodeReader& reader, bool follows_stamps) : reader_(reader) {
        nodes_.reserve(256);
        for (nb::handle root : roots) add(reader.link_to(root));
        std::vector<NodeLink> inputs;
        for (size_t at = 0; at < nodes_.size(); ++at) {
            if (follows_stamps) first_edges_.push_back(edges_.size());
            reader.list_inputs(nodes_[at], inputs);
            for (NodeLink& link : inputs) {
                const auto input = add(std::move(link));
                if (input && follows_stamps) edges_.push_back(*input);
            }
        }
        if (follows_stamps) follow_stamps();
    }

    auto split(const std::shared_ptr<ModuleTrail>& unstamped) && {
        std::map<std::shared_ptr<ModuleTrail>, std::vector<GraphNode>> groups;
        if (trails_.empty() && !nodes_.empty()) groups[unstamped] = std::move(nodes_);
        for (size_t at = 0; at < trails_.size(); ++at)
            groups[trails_[at] ? trails_[at] : unstamped].push_back(std::move(nodes_[at]));
        return groups;
    }

  private:
    void follow_stamps() {
        first_edges_.push_back(edges_.size());
        trails_.resize(nodes_.size());
        for (size_t at = 0; at < nodes_.size(); ++at) {
            const Stamp* stamp = Stamp::on(reader_.object_of(nodes_[at].link));
            if (!stamp) continue;
            const auto [first, end] = stamp->nodes();
            for (std::vector<size_t> pending{at}; !pending.empty();) {
                const size_t node = pending.back();
                pending.pop_back();
                if (trails_[node] || nodes_[node].number < first || nodes_[node].number >= end)
                    continue;
                trails_[node] = stamp->trail;
                pending.insert(pending.end(), edges_.data() + first_edges_[node],
                               edges_.data() + first_edges_[node + 1]);
            }
        }
    }

    std::optional<size_t> add(NodeLink link) {
        const void* identity = link.identity();
        if (!identity) return std::nullopt;
        if (const size_t count = counts_.find(identity)) return count - 1;
        GraphNode node = reader_.read(std::move(link));
        if (node.is_leaf()) return std::nullopt;
        nodes_.push_back(std::move(node));
        return (counts_[identity] = nodes_.size()) - 1;
    }

    NodeReader& reader_;
    std::vector<GraphNode> nodes_;
    AddressMap<size_t> counts_{128};  // one more than each node's position
    std::vector<size_t> edges_, first_edges_;
    std::vector<std::shared_ptr<ModuleTrail>> trails_;  // null unless stamped
};

// A bit for each input, set if it needs a gradient.
uint64_t wanted_inputs_of(const GraphNode& node, const NodeReader& reader,
                          std::vector<NodeLink>& inputs) {
    reader.list_inputs(node, inputs);
    uint64_t wanted = 0;
    for (const NodeLink& input : inputs) wanted = wanted << 1 | bool(input.identity());
    return wanted;
}

}  // namespace

std::vector<ThreadsNodes> nodes_under(nb::list roots, NodeReader& reader, ModuleTracker& tracker) {
    const std::shared_ptr<ModuleTrail> own = ModuleThread::of(tracker).trail;
    if (tracker.living_trails() == 0) return {};
    const bool follows_stamps = !own || tracker.living_trails() > 1;
    std::vector<ThreadsNodes> groups;
    if (!follows_stamps && roots.size() == 1) {
        groups.push_back({own, reader.list_by_number(reader.link_to(roots[0]))});
        if (!groups.back().nodes.empty()) return groups;
        groups.clear();
    }
    AutogradGraph graph(roots, reader, follows_stamps);
    for (auto& [trail, nodes] : std::move(graph).split(own)) {
        std::sort(nodes.begin(), nodes.end(),
                  [](const auto& left, const auto& right) { return left.number > right.number; });
        const bool is_ours = trail && trail->tracker_token == tracker.token;
        groups.push_back(
            {is_ours ? trail : std::make_shared<ModuleTrail>(nullptr), std::move(nodes)});
    }
    return groups;
}

bool is_partly_modules(const ThreadsNodes& group, nb::handle recomputing_type) {
    ModuleTrail& trail = *group.trail;
    const nb::ft_lock_guard lock(trail.mutex);
    return std::any_of(group.nodes.begin(), group.nodes.end(), [&](const GraphNode& node) {
        const size_t count = trail.count_up_to(node.number);
        if (count > 0 && trail.stretches[count - 1].path) return true;
        // Modules under a reentrant checkpoint make no nodes, but leave a note just after its own.
        return node.is_a(recomputing_type) && trail.count_up_to(node.number + 1) > count;
    });
}

size_t count_forgotten(const ThreadsNodes& group) {
    ModuleTrail& trail = *group.trail;
    const nb::ft_lock_guard lock(trail.mutex);
    const auto is_forgotten = [&](const GraphNode& node) {
        const size_t count = trail.count_up_to(node.number);
        return count > 0 && trail.stretches[count - 1].forgotten;
    };
    const size_t oldest = trail.count_up_to(group.nodes.back().number);
    if (trail.stretches.size() - oldest < ModuleTrail::recent_stretches) return 0;  // as usual
    return size_t(std::count_if(group.nodes.begin(), group.nodes.end(), is_forgotten));
}

uint64_t signature_of(const ThreadsNodes& group, const NodeReader& reader, nb::list others) {
    uint64_t signature = 0;
    std::vector<NodeLink> inputs;
    // Before the trail is read: Python code may run, and let its thread go on.
    for (const GraphNode& node : group.nodes)
        signature = mixed(signature, wanted_inputs_of(node, reader, inputs));
    ModuleTrail& trail = *group.trail;
    const nb::ft_lock_guard lock(trail.mutex);
    size_t count = trail.count_up_to(group.nodes.front().number);
    for (const GraphNode& node : group.nodes) {
        // A call signs its last stretch, which may hold no node of this graph.
        for (; count > 0 && trail.stretches[count - 1].first > node.number; --count)
            signature = mixed(signature, trail.stretches[count - 1].signature);
        const Stretch* stretch = count ? &trail.stretches[count - 1] : nullptr;
        const ModulePath* path = stretch ? stretch->path : nullptr;
        if (!path) others.append(reader.object_of(node.link));
        for (const uint64_t part :
             {uint64_t(node.kind), uint64_t(path), path ? stretch->signature : 0})
            signature = mixed(signature, part);
    }
    return signature;
}

void plan_visits(const ThreadsNodes& group, bool is_partial, nb::handle recomputing_type,
                 std::vector<Visit>& visits) {
    ModuleTrail& trail = *group.trail;
    const nb::ft_lock_guard lock(trail.mutex);
    size_t last = trail.count_up_to(group.nodes.front().number);
    visits.reserve(visits.size() + 32);
    bool needs_visit = true;
    uint64_t first = 0;  // of the last stretch
    for (const GraphNode& node : group.nodes) {
        const bool recomputes = node.is_a(recomputing_type);
        if (!std::exchange(needs_visit, recomputes) && node.number >= first && !is_partial &&
            !recomputes)
            continue;
        size_t count = last;
        while (count > 0 && trail.stretches[count - 1].first > node.number) --count;
        first = count ? trail.stretches[count - 1].first : 0;
        ModulePath* path = count ? trail.stretches[count - 1].path : nullptr;
        uint32_t keep = depth_of(path);
        for (; last > count; --last) keep = std::min(keep, trail.stretches[last - 1].lowest);
        visits.push_back({&node, path, keep, recomputes});
    }
}

}  // namespace scopeline::detail
