#include "profile/analysis/module_routes.hpp"

#include "profile/roles.hpp"

namespace scopeline::detail {

bool is_module_category(std::string_view category) {
    const std::string_view role = role_in(category);
    return (role == roles::module || role == roles::backward) && !type_in(category).empty();
}

bool ModuleRoutes::is_rest(std::string_view category) {
    return category == roles::recompute || category == roles::unattributed;
}

ModuleRoutes::ModuleRoutes(const Profile& profile)
    : places(profile.paths.size()), profile_(profile) {
    const auto category_of = [&](const Entry& entry) {
        return entry.category == none ? std::string_view() : profile.categories[entry.category];
    };
    for (const Entry& entry : profile.entries)
        if (!is_module_category(places[entry.path].category) && entry.category != none)
            places[entry.path].category = category_of(entry);
    for (uint32_t path = 0; path < places.size(); ++path) locate(path);
    // Recomputed modules come last, since they are known by the names of the others.
    for (const bool recomputed : {false, true})
        for (uint32_t path = 0; path < places.size(); ++path)
            if (Place& here = places[path];
                here.recomputed == recomputed && is_module_category(here.category))
                here.route = route_to(path, here.category);
    for (const Entry& entry : profile.entries) {
        const std::string_view category = category_of(entry);
        of_entry.push_back(category == places[entry.path].category ? places[entry.path].route
                           : is_module_category(category)          ? route_to(entry.path, category)
                                                                   : none);
    }
}

void ModuleRoutes::locate(uint32_t path) {
    const uint32_t parent = profile_.paths.parent(path);
    if (parent == none) return;
    Place& here = places[path];
    const Place& above = places[parent];
    here.recomputed = above.recomputed || above.category == roles::recompute;
    here.scopes = above.scopes;
    if (is_module_category(above.category) || is_rest(above.category)) {
        here.owner = parent;
        return;
    }
    here.owner = above.owner;
    here.inner_scopes = above.inner_scopes;
    if (above.category == roles::backward || above.category == roles::compiled) return;
    here.scopes = scopes.intern(above.scopes, profile_.paths.name(parent));
    here.inner_scopes = scopes.intern(above.inner_scopes, profile_.paths.name(parent));
}

uint32_t ModuleRoutes::route_to(uint32_t path, std::string_view category) {
    const Place& here = places[path];
    const ModulePass pass = here.recomputed                      ? ModulePass::recompute
                            : role_in(category) == roles::module ? ModulePass::forward
                                                                 : ModulePass::backward;
    ModuleRoute route{none, here.scopes, pass, profile_.paths.name(path),
                      std::string(type_in(category))};
    if (here.owner == none) return intern(std::move(route));

    // A backward pass inside a forward one starts again from the model.
    const Place& owner = places[here.owner];
    if (role_in(owner.category) == role_in(category)) {
        route.caller = owner.route;
        route.scopes = here.inner_scopes;
    } else if (const size_t slash = route.name.rfind('/');
               owner.category == roles::recompute && slash != std::string::npos) {
        // Its callers did not run again, so its name spells them.
        if (const auto caller = by_full_name_.find(route.name.substr(0, slash));
            caller != by_full_name_.end()) {
            route.caller = recomputed_again(caller->second, owner.scopes);
            route.scopes = here.inner_scopes;
            route.name.erase(0, slash + 1);
        }
    }
    return intern(std::move(route));
}

uint32_t ModuleRoutes::recomputed_again(uint32_t route, uint32_t outer_scopes) {
    ModuleRoute again = routes[route];
    again.pass = ModulePass::recompute;
    again.scopes = again.caller == none ? outer_scopes : none;
    if (again.caller != none) again.caller = recomputed_again(again.caller, outer_scopes);
    return intern(std::move(again));
}

uint32_t ModuleRoutes::intern(ModuleRoute route) {
    const auto [at, added] = known_.try_emplace(
        {route.caller, route.scopes, route.pass, route.name, route.type}, uint32_t(routes.size()));
    if (!added) return at->second;
    full_names_.push_back((route.caller == none ? "" : full_names_[route.caller] + '/') +
                          route.name);
    if (route.pass != ModulePass::recompute)
        by_full_name_.try_emplace(full_names_.back(), at->second);
    routes.push_back(std::move(route));
    return at->second;
}

}  // namespace scopeline::detail
