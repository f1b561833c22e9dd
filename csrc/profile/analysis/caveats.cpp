#include "profile/analysis/caveats.hpp"

#include "base/text.hpp"
#include "profile/analysis/processes.hpp"
#include "profile/losses.hpp"
#include "profile/roles.hpp"

namespace scopeline::detail {

// A stream with nothing queued keeps pace with the host, so the two times come out alike.
bool looks_launch_bound(const Measure& measure) {
    const Distribution &host = measure.finished, &gpu = measure.gpu.finished;
    return host.calls > 0 && gpu.calls > 0 && !measure.gpu.is_sum &&
           std::abs(gpu.mean() - host.mean()) <= 0.1 * host.mean();
}

std::optional<double> large_own_cost(const Measure& measure) {
    const double share = measure.own_cost / double(std::max<int64_t>(measure.total, 1));
    return share >= 0.25 ? std::optional(std::min(share, 1.0)) : std::nullopt;
}

std::string caveat_of(const Profile& profile, const Measure& measure, bool gpu) {
    if (gpu) return profile.for_gpu && looks_launch_bound(measure) ? launch_bound_note : "";
    const std::optional<double> share = large_own_cost(measure);
    if (!share) return "";
    return formatted("The profiler's own cost is about %.0f%% of this time. %s", 100 * *share,
                     own_cost_remedy);
}

std::optional<std::string> overlap_note(const Profile& profile, bool threads_apart) {
    if (profile.threads.size() > 1 && !threads_apart)
        return "Threads are merged, so shares can add up to more than 100%.";
    for (const Thread& thread : profile.threads)
        if (thread.has_tasks) return "Tasks overlap, so shares can add up to more than 100%.";
    return std::nullopt;
}

std::optional<std::string> clock_note(const Profile& profile) {
    return alignment_of(profile).hosts > 1 ? std::optional(alignment_note(profile)) : std::nullopt;
}

std::vector<std::string> warnings_of(const Profile& profile) {
    std::vector<std::string> warnings = profile.warnings;
    if (auto text = incomplete_warning(profile)) warnings.push_back(*text);
    for (const std::string& text : loss_warnings(profile)) warnings.push_back(text);
    for (const std::string& category : profile.categories)
        if (category == roles::compiled)
            warnings.emplace_back(
                "Scopes and modules inside torch.compile's graphs were not timed. Each (compiled) "
                "row is a graph as a whole." +
                std::string(has_figures(profile) ? " Nothing was counted there." : ""));
    return warnings;
}

}  // namespace scopeline::detail
