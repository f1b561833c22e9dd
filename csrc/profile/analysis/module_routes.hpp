// Tells from a profile's paths which observed module ran, for which caller, and in which pass.
#pragma once

#include <tuple>

#include "profile/profile.hpp"

namespace scopeline::detail {

enum class ModulePass { forward, backward, recompute };
constexpr size_t module_passes = 3;

// One way in which a module was reached.
struct ModuleRoute {
    uint32_t caller;  // an earlier route, or `none` for a model
    uint32_t scopes;  // the user's own since the caller: a path of ModuleRoutes::scopes, or `none`
    ModulePass pass;
    std::string name;
    std::string type;
};

bool is_module_category(std::string_view category);

class ModuleRoutes {
  public:
    struct Place {
        std::string_view category;
        uint32_t route = none;   // set for a module
        uint32_t owner = none;   // the nearest module or rest row above, which has its self time
        uint32_t scopes = none;  // all the user's own above it
        uint32_t inner_scopes = none;  // those of them below the owner
        bool recomputed = false;
    };

    explicit ModuleRoutes(const Profile& profile);

    // Time of a backward pass that belongs to no module.
    static bool is_rest(std::string_view category);

    std::vector<ModuleRoute> routes;
    std::vector<uint32_t> of_entry;  // `none` where it is no module's
    std::vector<Place> places;       // by path
    Paths scopes;

  private:
    void locate(uint32_t path);
    uint32_t route_to(uint32_t path, std::string_view category);
    uint32_t recomputed_again(uint32_t route, uint32_t outer_scopes);
    uint32_t intern(ModuleRoute route);

    const Profile& profile_;
    std::map<std::tuple<uint32_t, uint32_t, ModulePass, std::string, std::string>, uint32_t> known_;
    std::vector<std::string> full_names_;  // by route: the names from the model down
    std::map<std::string, uint32_t> by_full_name_;
};

}  // namespace scopeline::detail
