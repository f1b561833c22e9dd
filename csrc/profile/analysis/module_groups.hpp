// Folds a model's repeated blocks: modules of one class that differ only in their positions.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "profile/paths.hpp"

namespace scopeline::detail {

struct ModuleNode {
    uint32_t caller;     // an earlier node, or `none`
    std::string prefix;  // scopes that set it apart, each with its slash
    std::string name;
    std::string type;
};

using ModuleList = std::vector<uint32_t>;  // of nodes

struct ModuleGroup {
    uint32_t caller;  // an earlier group, or `none`
    ModuleList members;
    std::string name;         // "h.*" for h.0 and h.1
    bool needs_type = false;  // another group of its caller has that name

    std::string part(const std::vector<ModuleNode>& nodes) const;
};

// May take apart modules that would be folded.
using ModuleSplitter = std::function<std::vector<ModuleList>(ModuleList)>;

std::vector<ModuleGroup> group_modules(const std::vector<ModuleNode>& nodes,
                                       const ModuleSplitter& split);

// From the model down, with a position wherever all the group's members share it.
std::string whole_name_of(uint32_t group, const std::vector<ModuleGroup>& groups,
                          const std::vector<ModuleNode>& nodes);

}  // namespace scopeline::detail
