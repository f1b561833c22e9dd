#include "bindings/torch/visit_plan.hpp"

namespace scopeline::detail {

bool is_partly_modules(const ThreadsNodes& group, nb::handle recomputing_type) {
    Trail& trail = *group.trail;
    const nb::ft_lock_guard lock(trail.mutex);
    return std::any_of(group.nodes.begin(), group.nodes.end(), [&](const GraphNode& node) {
        const size_t count = trail.count_up_to(node.number);
        if (count > 0 && trail.stretches[count - 1].path) return true;
        // Modules under a reentrant checkpoint make no nodes, but leave a note just after its own.
        return node.object.type().is(recomputing_type) &&
               trail.count_up_to(node.number + 1) > count;
    });
}

size_t count_forgotten(const ThreadsNodes& group) {
    Trail& trail = *group.trail;
    const nb::ft_lock_guard lock(trail.mutex);
    const auto is_forgotten = [&](const GraphNode& node) {
        const size_t count = trail.count_up_to(node.number);
        return count > 0 && trail.stretches[count - 1].forgotten;
    };
    const size_t oldest = trail.count_up_to(group.nodes.back().number);
    if (trail.stretches.size() - oldest < Trail::recent_stretches) return 0;  // as usual
    return size_t(std::count_if(group.nodes.begin(), group.nodes.end(), is_forgotten));
}

std::vector<Visit> plan_visits(Trail& trail, const std::vector<GraphNode>& nodes,
                               const PassOptions& options, nb::handle recomputing_type) {
    const nb::ft_lock_guard lock(trail.mutex);
    std::vector<Visit> visits;
    size_t last = trail.count_up_to(nodes.front().number);
    bool follows_recompute = false, is_first_pass = false;
    for (const GraphNode& node : nodes) {
        const size_t count = trail.count_up_to(node.number);
        Stretch* stretch = count ? &trail.stretches[count - 1] : nullptr;
        const bool is_newest = count != last || visits.empty();
        if (is_newest)
            is_first_pass = stretch && !options.keeps_graph && !std::exchange(stretch->spent, true);
        ModulePath* path = stretch ? stretch->path : nullptr;
        uint32_t keep = depth_of(path);
        for (; last > count; --last) keep = std::min(keep, trail.stretches[last - 1].lowest);
        const bool recomputes = node.object.type().is(recomputing_type);
        if (is_newest || options.partial || recomputes || follows_recompute)
            visits.push_back({&node, path, keep, is_first_pass});
        follows_recompute = recomputes;
    }
    return visits;
}

}  // namespace scopeline::detail
