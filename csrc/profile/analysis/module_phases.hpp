// Keeps apart the calls of a module under different scopes of the user's, such as prefill and
// decode, and puts each backward pass beside its forward one.
#pragma once

#include "profile/analysis/module_groups.hpp"
#include "profile/analysis/module_routes.hpp"

namespace scopeline::detail {

// The scopes that a row stands under.
struct ModulePhase {
    std::string whole;   // a path
    std::string prefix;  // those of them that other rows lack, each with its slash
};

class ModulePhases {
  public:
    explicit ModulePhases(const ModuleRoutes& modules);

    // For time under these scopes that belongs to no module.
    ModulePhase of_rest(uint32_t scopes) const;

    std::vector<ModuleNode> nodes;    // each module, once for each phase
    std::vector<ModulePhase> phases;  // by node
    std::vector<uint32_t> node_of;    // by route

  private:
    using RouteList = std::vector<uint32_t>;
    using ByPhase = std::map<uint32_t, RouteList>;

    std::vector<ByPhase> sorted(const RouteList& routes) const;
    ByPhase by_phase(const RouteList& routes) const;
    void add_nodes(uint32_t caller, const ByPhase& module, uint32_t shared);
    uint32_t shared_scopes(uint32_t left, uint32_t right) const;
    ModulePhase phase_of(uint32_t scopes, uint32_t shared) const;

    const ModuleRoutes& modules_;
    std::vector<RouteList> routes_of_;  // by node
    uint32_t shared_ = none;            // by all models
    bool has_several_ = false;
    std::map<uint32_t, uint32_t> joined_;  // the phase of the backward passes under these scopes
};

}  // namespace scopeline::detail
