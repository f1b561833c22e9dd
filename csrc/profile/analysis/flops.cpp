#include "profile/analysis/flops.hpp"

#include "profile/roles.hpp"

namespace scopeline::detail {

std::vector<Flops> flops_by_entry(const Profile& profile) {
    const std::vector<Entry>& entries = profile.entries;
    const auto is_flops = [](const Figure& figure) { return figure.group == groups::flops; };
    if (!any_in(entries,
                [&](const Entry& entry) { return any_in(entry.measure.figures, is_flops); }))
        return {};
    // Work that was handed over lies under a path that only another thread has.
    std::unordered_map<uint64_t, size_t> firsts;
    for (size_t at = 0; at < entries.size(); ++at)
        for (const uint32_t thread : {entries[at].thread, none})
            firsts.try_emplace(pair_key(thread, entries[at].path), at);

    std::vector<Flops> all(entries.size());
    for (const Entry& entry : entries) {
        Flops own{};
        for (const Figure& figure : entry.measure.figures)
            own.add({is_flops(figure) ? figure.value : 0, figure.group == groups::uncounted});
        if (own.counted == 0 && !own.is_partial) continue;
        for (uint32_t path = entry.path; path != none; path = profile.paths.parent(path)) {
            auto first = firsts.find(pair_key(entry.thread, path));
            if (first == firsts.end()) first = firsts.find(pair_key(none, path));
            if (first != firsts.end()) all[first->second].add(own);
        }
    }
    return all;
}

}  // namespace scopeline::detail
