#include "profile/analysis/module_phases.hpp"

#include <set>

namespace scopeline::detail {

ModulePhases::ModulePhases(const ModuleRoutes& modules)
    : node_of(modules.routes.size()), modules_(modules) {
    std::vector<RouteList> callees(modules.routes.size());
    RouteList roots;
    for (uint32_t at = 0; at < callees.size(); ++at)
        (modules.routes[at].caller == none ? roots : callees[modules.routes[at].caller])
            .push_back(at);

    const std::vector<ByPhase> models = sorted(roots);
    if (!models.empty()) shared_ = models.front().begin()->first;
    for (const ByPhase& model : models)
        for (const auto& [phase, routes] : model) {
            has_several_ = has_several_ || phase != shared_;
            shared_ = shared_scopes(shared_, phase);
            for (uint32_t at : routes) {
                const ModuleRoute& route = modules.routes[at];
                if (route.pass == ModulePass::forward) continue;
                uint32_t& joined = joined_.try_emplace(route.scopes, phase).first->second;
                if (joined != phase) joined = route.scopes;
            }
        }
    for (const ByPhase& model : models) add_nodes(none, model, shared_);

    for (uint32_t node = 0; node < nodes.size(); ++node) {
        RouteList called;
        for (uint32_t at : routes_of_[node])
            called.insert(called.end(), callees[at].begin(), callees[at].end());
        for (const ByPhase& module : sorted(called)) {
            uint32_t shared = module.begin()->first;
            for (const auto& item : module) shared = shared_scopes(shared, item.first);
            add_nodes(node, module, shared);
        }
    }
}

ModulePhase ModulePhases::of_rest(uint32_t scopes) const {
    if (!has_several_) return phase_of(shared_, shared_);
    const auto joined = joined_.find(scopes);
    if (joined != joined_.end()) scopes = joined->second;
    return phase_of(scopes, shared_scopes(scopes, shared_));
}

// One item for each module.
std::vector<ModulePhases::ByPhase> ModulePhases::sorted(const RouteList& routes) const {
    std::map<std::pair<std::string_view, std::string_view>, RouteList> by_module;
    for (uint32_t at : routes)
        by_module[{modules_.routes[at].name, modules_.routes[at].type}].push_back(at);
    std::vector<ByPhase> all;
    for (const auto& item : by_module) all.push_back(by_phase(item.second));
    return all;
}

// Backward often has a scope of its own beside forward's. It joins the forward phase that is
// nearest, unless another is as near, or other scopes' backward passes would join that one too.
ModulePhases::ByPhase ModulePhases::by_phase(const RouteList& routes) const {
    std::set<uint32_t> forward;
    std::map<uint32_t, size_t> forward_under;  // by scopes: how many phases start with them
    std::map<uint32_t, uint32_t> last_under;
    for (uint32_t at : routes) {
        const ModuleRoute& route = modules_.routes[at];
        if (route.pass != ModulePass::forward || !forward.insert(route.scopes).second) continue;
        for (uint32_t above = route.scopes;; above = modules_.scopes.parent(above)) {
            ++forward_under[above];
            last_under[above] = route.scopes;
            if (above == none) break;
        }
    }
    const auto nearest = [&](uint32_t scopes) {
        uint32_t above = scopes;
        while (above != none && !forward_under.count(above)) above = modules_.scopes.parent(above);
        return !forward.empty() && forward_under[above] == 1 ? last_under[above] : scopes;
    };
    std::map<std::pair<uint32_t, ModulePass>, std::set<uint32_t>> joining;
    for (uint32_t at : routes) {
        const ModuleRoute& route = modules_.routes[at];
        joining[{nearest(route.scopes), route.pass}].insert(route.scopes);
    }
    ByPhase found;
    for (uint32_t at : routes) {
        const ModuleRoute& route = modules_.routes[at];
        const uint32_t phase = nearest(route.scopes);
        found[joining[{phase, route.pass}].size() == 1 ? phase : route.scopes].push_back(at);
    }
    return found;
}

void ModulePhases::add_nodes(uint32_t caller, const ByPhase& module, uint32_t shared) {
    for (const auto& [scopes, routes] : module) {
        ModulePhase phase = phase_of(scopes, shared);
        const ModuleRoute& route = modules_.routes[routes.front()];
        for (uint32_t at : routes) node_of[at] = uint32_t(nodes.size());
        nodes.push_back({caller, phase.prefix, route.name, route.type});
        routes_of_.push_back(routes);
        if (caller != none) {
            const ModulePhase& outer = phases[caller];
            const std::string own = phase.prefix.substr(0, phase.prefix.size() - 1);
            const char* slash = outer.whole.empty() || own.empty() ? "" : "/";
            phase = {outer.whole + slash + own, outer.prefix + phase.prefix};
        }
        phases.push_back(std::move(phase));
    }
}

uint32_t ModulePhases::shared_scopes(uint32_t left, uint32_t right) const {
    while (left != right && left != none && right != none) {
        uint32_t& later = left > right ? left : right;
        later = modules_.scopes.parent(later);
    }
    return left == right ? left : none;
}

ModulePhase ModulePhases::phase_of(uint32_t scopes, uint32_t shared) const {
    ModulePhase phase{scopes == none ? "" : modules_.scopes.joined(scopes), ""};
    for (; scopes != shared; scopes = modules_.scopes.parent(scopes))
        phase.prefix.insert(0, modules_.scopes.name(scopes) + '/');
    return phase;
}

}  // namespace scopeline::detail
