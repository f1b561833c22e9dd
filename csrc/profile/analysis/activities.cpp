#include "profile/analysis/activities.hpp"

#include <algorithm>
#include <optional>

#include "profile/analysis/device_usage.hpp"

namespace scopeline::detail {
namespace {

Activity activity_of(const std::string& name) {
    std::string lower = name;
    for (char& letter : lower)
        if (letter >= 'A' && letter <= 'Z') letter = char(letter - 'A' + 'a');
    const auto has = [&](const char* word) { return lower.find(word) != std::string::npos; };
    if (is_communication(name) || has("barrier") || has("gloo:") || has("c10d::") ||
        lower.rfind("mpi_", 0) == 0)
        return Activity::collective;
    return has("backward") || lower == "bwd" ? Activity::backward : Activity::work;
}

}  // namespace

std::vector<Activity> activities_of(const Paths& paths) {
    std::vector<std::optional<Activity>> by_name(paths.name_count());
    std::vector<Activity> activities;
    for (uint32_t path = 0; path < paths.size(); ++path) {
        std::optional<Activity>& own = by_name[paths.name_id(path)];
        if (!own) own = activity_of(paths.name(path));
        const uint32_t parent = paths.parent(path);
        activities.push_back(parent == none ? *own : std::max(*own, activities[parent]));
    }
    return activities;
}

}  // namespace scopeline::detail
