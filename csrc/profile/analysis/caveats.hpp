// What a reader must know beside a profile's figures. The text and the page both ask here.
#pragma once

#include "profile/profile.hpp"

namespace scopeline::detail {

constexpr const char* rate_note = "per second: of the scope's total time on the host.";
constexpr const char* own_cost_remedy = "Put scopes around more work.";
constexpr const char* launch_bound_note =
    "The GPU took as long as the host: the scope looks launch-bound, unless it waits for the GPU.";

bool looks_launch_bound(const Measure& measure);
// The profiler's own share of the total, if it is large.
std::optional<double> large_own_cost(const Measure& measure);
// Either of those as a sentence, for the GPU's times or the host's. Empty if there is neither.
std::string caveat_of(const Profile& profile, const Measure& measure, bool gpu);

std::optional<std::string> overlap_note(const Profile& profile, bool threads_apart);
std::optional<std::string> clock_note(const Profile& profile);
std::vector<std::string> warnings_of(const Profile& profile);

}  // namespace scopeline::detail
