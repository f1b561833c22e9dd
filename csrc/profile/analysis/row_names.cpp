#include "profile/analysis/row_names.hpp"

#include <unordered_set>

#include "profile/analysis/module_groups.hpp"
#include "profile/analysis/module_routes.hpp"

namespace scopeline::detail {
namespace {

// The modules of one name and class in a repeated block.
struct Namesakes {
    std::string name;
    std::string type;
    uint32_t next_caller;  // the nearest group that is not yet in the name
};

void lengthen_names(std::vector<Namesakes>& all, const std::vector<ModuleGroup>& groups,
                    const std::vector<ModuleNode>& nodes,
                    const std::unordered_set<std::string>& scope_names, bool whole) {
    std::vector<Namesakes*> unclear;
    for (Namesakes& one : all) unclear.push_back(&one);
    while (!unclear.empty()) {
        std::unordered_map<std::string, size_t> uses;
        for (const Namesakes* one : unclear) ++uses[one->name];
        std::vector<Namesakes*> longer;
        for (Namesakes* one : unclear) {
            const bool is_taken = uses[one->name] > 1 || scope_names.count(one->name);
            const bool is_position = one->name.find_first_of("*0123456789") == 0;
            if (one->next_caller == none) {
                if (is_taken) one->name += " (" + one->type + ')';
            } else if (is_taken || is_position || whole) {
                one->name.insert(0, groups[one->next_caller].part(nodes) + '/');
                one->next_caller = groups[one->next_caller].caller;
                longer.push_back(one);
            }
        }
        unclear = std::move(longer);
    }
}

// By route, and the same in each pass.
std::vector<std::string> module_names_of(const std::vector<ModuleRoute>& routes,
                                         const std::unordered_set<std::string>& scope_names,
                                         bool whole) {
    std::vector<ModuleNode> nodes;
    for (const ModuleRoute& route : routes)
        nodes.push_back({route.caller, "", route.name, route.type});
    const std::vector<ModuleGroup> groups = group_modules(
        nodes, [](ModuleList all) { return std::vector<ModuleList>{std::move(all)}; });

    std::vector<Namesakes> all;
    std::vector<size_t> namesakes_of(nodes.size());
    for (const ModuleGroup& group : groups) {
        std::map<std::string, size_t> known;
        for (uint32_t member : group.members) {
            const auto [at, added] = known.try_emplace(nodes[member].name, all.size());
            if (added) all.push_back({nodes[member].name, nodes[member].type, group.caller});
            namesakes_of[member] = at->second;
        }
    }
    lengthen_names(all, groups, nodes, scope_names, whole);
    std::vector<std::string> names;
    for (size_t at : namesakes_of) names.push_back(all[at].name);
    return names;
}

}  // namespace

RowNames::RowNames(const Profile& profile, bool whole) : profile_(profile) {
    const std::vector<std::string>& categories = profile.categories;
    if (!any_in(categories, is_module_category)) return;
    const ModuleRoutes modules(profile);
    std::unordered_set<std::string> scope_names;
    for (size_t at = 0; at < profile.entries.size(); ++at)
        if (modules.of_entry[at] == none)
            scope_names.insert(profile.paths.name(profile.entries[at].path));

    constexpr const char* suffixes[module_passes] = {"", " (backward)", " (recompute)"};
    const std::vector<std::string> names = module_names_of(modules.routes, scope_names, whole);
    std::unordered_map<std::string, uint32_t> known;
    std::vector<uint32_t> numbers;  // by route
    for (size_t route = 0; route < names.size(); ++route) {
        const auto [at, added] =
            known.try_emplace(names[route] + suffixes[size_t(modules.routes[route].pass)],
                              uint32_t(profile.paths.name_count() + known.size()));
        if (added) module_names_.push_back(at->first);
        numbers.push_back(at->second);
    }
    const auto number_of = [&](uint32_t route, uint32_t path) {
        return route == none ? profile.paths.name_id(path) : numbers[route];
    };
    for (size_t at = 0; at < profile.entries.size(); ++at)
        entries_.push_back(number_of(modules.of_entry[at], profile.entries[at].path));
    for (uint32_t path = 0; path < profile.paths.size(); ++path)
        paths_.push_back(number_of(modules.places[path].route, path));
}

uint32_t RowNames::of_entry(size_t entry) const {
    return entries_.empty() ? of_path(profile_.entries[entry].path) : entries_[entry];
}

uint32_t RowNames::of_path(uint32_t path) const {
    return paths_.empty() ? profile_.paths.name_id(path) : paths_[path];
}

std::string_view RowNames::module_name(uint32_t number) const {
    const size_t first = profile_.paths.name_count();
    return number < first ? std::string_view() : module_names_[number - first];
}

}  // namespace scopeline::detail
