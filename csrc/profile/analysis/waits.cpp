#include "profile/analysis/waits.hpp"

#include "profile/analysis/collective_names.hpp"
#include "profile/roles.hpp"

namespace scopeline::detail {

bool is_named_as_wait(std::string_view name) {
    std::string lower(name);
    for (char& letter : lower)
        if (letter >= 'A' && letter <= 'Z') letter = char(letter - 'A' + 'a');
    const auto begins = [&](const char* start) { return lower.rfind(start, 0) == 0; };
    if (begins("c10d::")) return false;  // it only queues the work
    return is_communication(name) || begins("gloo:") || begins("mpi_") || begins("mpi:") ||
           lower.find("barrier") != std::string::npos;
}

std::vector<bool> waiting_paths(const Profile& profile) {
    const Paths& paths = profile.paths;
    std::vector<bool> waits(paths.size()), is_ruled_out(paths.size());
    for (const Entry& entry : profile.entries) {
        if (entry.category == none || waits[entry.path]) continue;
        const std::string& category = profile.categories[entry.category];
        const std::string_view role = role_in(category);
        if (role == roles::module || role == roles::backward) is_ruled_out[entry.path] = true;
        if (category != communication_category) continue;
        waits[entry.path] = true;
        for (uint32_t above = entry.path; above != none; above = paths.parent(above))
            is_ruled_out[above] = true;
    }
    std::vector<std::optional<bool>> by_name(paths.name_count());
    std::vector<bool> is_inside(paths.size());
    for (uint32_t path = 0; path < paths.size(); ++path) {
        const uint32_t parent = paths.parent(path);
        is_inside[path] = parent != none && (is_inside[parent] || waits[parent]);
        if (is_inside[path] || is_ruled_out[path]) continue;
        std::optional<bool>& is_named = by_name[paths.name_id(path)];
        if (!is_named) is_named = is_named_as_wait(paths.name(path));
        waits[path] = *is_named;
    }
    return waits;
}

}  // namespace scopeline::detail
