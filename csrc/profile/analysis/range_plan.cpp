#include "profile/analysis/range_plan.hpp"

#include <stdexcept>

#include "base/text.hpp"
#include "profile/analysis/rows.hpp"

namespace scopeline::detail {
namespace {

constexpr size_t names_given = 3;

bool is_complete_in(const SourceAudit& source, Stretch range) {
    return !source.lost_events ||
           std::any_of(source.complete.begin(), source.complete.end(), [&](const Stretch& whole) {
               return whole.start <= range.start && range.end <= whole.end;
           });
}

// Exact, and as --start and --end take it.
std::string in_seconds(int64_t time) {
    std::string text =
        std::to_string(time / 1'000'000'000) + formatted(".%09d", int(time % 1'000'000'000));
    text.erase(text.find_last_not_of('0') + 1);
    if (text.back() == '.') text.pop_back();
    return text + 's';
}

std::string stretch_text(Stretch stretch) {
    return "from " + in_seconds(std::max<int64_t>(stretch.start, 0)) +
           (stretch.end == INT64_MAX ? " on" : " to " + in_seconds(stretch.end));
}

// The part that holds the most time of the sources that lost events.
Stretch best_part(const std::vector<SourceAudit>& sources, Stretch asked) {
    Stretch best = asked;
    double most = 0;
    for (const SourceAudit& source : sources)
        for (const Stretch& whole : source.complete) {
            const Stretch part{std::max(whole.start, asked.start), std::min(whole.end, asked.end)};
            if (part.start >= part.end) continue;
            const auto count = std::count_if(sources.begin(), sources.end(), [&](const auto& one) {
                return one.lost_events && is_complete_in(one, part);
            });
            if (const double time = double(count) * double(part.end - part.start); time > most)
                most = time, best = part;
        }
    return best;
}

[[noreturn]] void refuse_range(const std::vector<SourceAudit>& sources) {
    std::vector<std::string> parts;
    for (auto source = sources.begin(); source != sources.end() && parts.empty(); ++source)
        for (const Stretch& whole : source->complete)
            if (whole.start < whole.end) parts.push_back(stretch_text(whole));
    std::string text = "the events of that time range are missing, so its figures would be wrong";
    if (!parts.empty())
        text += ". Choose one where they were kept (" + first_few(parts) +
                "), or record with a larger events=";
    throw std::invalid_argument(text);
}

}  // namespace

std::string first_few(const std::vector<std::string>& names) {
    std::string text;
    for (size_t at = 0; at < std::min(names.size(), names_given); ++at)
        text += (at ? ", " : "") + names[at];
    if (names.size() > names_given)
        text += " and " + format_count(names.size() - names_given) + " more";
    return text;
}

RangePlan plan_range(const Profile& profile, const std::vector<SourceAudit>& sources,
                     Stretch asked) {
    RangePlan plan{best_part(sources, asked), std::vector<bool>(sources.size()), {}};
    if (plan.range.start != asked.start || plan.range.end != asked.end)
        plan.warnings.push_back("This is only the part " + stretch_text(plan.range) +
                                " of the time range: older events had left the buffer.");
    std::vector<std::string> threads, on_gpu;
    for (uint32_t thread = 0; thread < profile.threads.size(); ++thread) {
        const size_t host = source_of(thread, false), queued = source_of(thread, true);
        plan.keeps[host] = is_complete_in(sources[host], plan.range);
        plan.keeps[queued] = plan.keeps[host] && is_complete_in(sources[queued], plan.range);
        if (!plan.keeps[queued])
            (plan.keeps[host] ? on_gpu : threads).push_back(title_of(profile.threads[thread]));
    }
    if (!threads.empty() && threads.size() == profile.threads.size()) refuse_range(sources);
    if (!threads.empty())
        plan.warnings.push_back("These threads lack events in this time range, and are left out: " +
                                first_few(threads) + '.');
    if (!on_gpu.empty())
        plan.warnings.push_back(
            "The GPU's events or launches are missing in this time range, so these threads have no "
            "GPU time: " +
            first_few(on_gpu) + '.');
    return plan;
}

}  // namespace scopeline::detail
