// Finds a trace that lies in a folder twice, as when it is unpacked beside its archive.
#pragma once

#include <set>

#include "profile/lists.hpp"
#include "profile/profile.hpp"

namespace scopeline::detail {

// Keeps the first of each, and returns how many went. Our own recordings are told apart by name.
inline size_t drop_copies(std::vector<Profile>& profiles) {
    constexpr uint64_t calls_beyond_chance = 10;
    std::set<std::tuple<uint32_t, std::string, int64_t, int64_t, uint64_t, uint64_t>> seen;
    return erase_where(profiles, [&](const Profile& one) {
        if (!one.processes.empty() || !one.origin || one.threads.empty()) return false;
        uint64_t calls = 0, time = 0;
        for (const Entry& entry : one.entries) {
            calls += entry.measure.finished.calls;
            time += uint64_t(entry.measure.total);
        }
        const Thread& first = one.threads.front();
        return calls >= calls_beyond_chance &&
               !seen.emplace(first.rank, first.process, *one.origin, one.wall, calls, time).second;
    });
}

}  // namespace scopeline::detail
