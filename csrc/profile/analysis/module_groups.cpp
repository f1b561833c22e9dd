#include "profile/analysis/module_groups.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace scopeline::detail {
namespace {

// Puts a star for each number in a dotted name, unless `keeps` its place among the pieces.
template <class Keeps>
std::string starred(const std::string& name, Keeps keeps) {
    std::string result;
    for (size_t from = 0, to, place = 0; from <= name.size(); from = to + 1, ++place) {
        to = std::min(name.find_first_of("./", from), name.size());
        const std::string piece = name.substr(from, to - from);
        const bool is_number = to > from && name.find_first_not_of("0123456789", from) >= to;
        result += is_number && !keeps(place, piece) ? "*" : piece;
        if (to < name.size()) result += name[to];
    }
    return result;
}

std::string shared_name(const ModuleList& members, const std::vector<ModuleNode>& nodes) {
    std::map<size_t, std::string> numbers;  // by place, and empty where they differ
    std::string name;
    for (uint32_t member : members)
        name = starred(nodes[member].name, [&](size_t place, const std::string& number) {
            std::string& shared = numbers.try_emplace(place, number).first->second;
            if (shared != number) shared.clear();
            return !shared.empty();
        });
    return nodes[members.front()].prefix + name;
}

}  // namespace

std::string ModuleGroup::part(const std::vector<ModuleNode>& nodes) const {
    return needs_type ? name + " (" + nodes[members.front()].type + ')' : name;
}

std::vector<ModuleGroup> group_modules(const std::vector<ModuleNode>& nodes,
                                       const ModuleSplitter& split) {
    std::vector<ModuleList> callees(nodes.size());
    ModuleList models;
    for (uint32_t at = 0; at < nodes.size(); ++at)
        (nodes[at].caller == none ? models : callees[nodes[at].caller]).push_back(at);

    std::vector<ModuleGroup> groups;
    const auto add_groups = [&](uint32_t caller, const ModuleList& called) {
        std::map<std::tuple<std::string, std::string, std::string>, ModuleList> alike;
        for (uint32_t at : called) {
            const std::string pattern = starred(nodes[at].name, [](auto&&...) { return false; });
            alike[{nodes[at].prefix, pattern, nodes[at].type}].push_back(at);
        }
        const size_t first = groups.size();
        std::map<std::string, std::string> types;  // by name, and empty where they differ
        for (auto& [key, all] : alike)
            for (ModuleList& members : split(std::move(all))) {
                std::string name = shared_name(members, nodes);
                std::string& type = types.try_emplace(name, std::get<2>(key)).first->second;
                if (type != std::get<2>(key)) type.clear();
                groups.push_back({caller, std::move(members), std::move(name)});
            }
        for (size_t at = first; at < groups.size(); ++at)
            groups[at].needs_type = types[groups[at].name].empty();
    };
    add_groups(none, models);
    for (uint32_t group = 0; group < groups.size(); ++group) {
        ModuleList called;
        for (uint32_t member : groups[group].members)
            called.insert(called.end(), callees[member].begin(), callees[member].end());
        add_groups(group, called);
    }
    return groups;
}

std::string whole_name_of(uint32_t group, const std::vector<ModuleGroup>& groups,
                          const std::vector<ModuleNode>& nodes) {
    std::string whole;
    for (ModuleList members = groups[group].members; group != none; group = groups[group].caller) {
        const std::string name = shared_name(members, nodes);
        if (!whole.empty()) whole.insert(0, 1, '/');
        whole.insert(0, name == groups[group].name ? groups[group].part(nodes) : name);
        for (uint32_t& member : members) member = nodes[member].caller;
    }
    return whole;
}

}  // namespace scopeline::detail
