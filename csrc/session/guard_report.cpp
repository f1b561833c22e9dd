#include "session/guard_report.hpp"

#include <atomic>
#include <cstdlib>
#include <cstring>

#include "base/text.hpp"
#include "os/standard_error.hpp"
#include "profile/text/timeline.hpp"

namespace scopeline::detail {
namespace {

constexpr uint64_t prints_before_advice = 10;

// Each slot holds a name's hash above its count. No lock, so a fork cannot find one held.
std::atomic<uint64_t> print_counts[1024];

bool is_due_advice(const std::string& name) {
    const uint64_t hash = std::hash<std::string>{}(name) << 8 | uint64_t{1} << 63;
    for (auto& slot : print_counts) {
        uint64_t seen = 0;
        if (slot.compare_exchange_strong(seen, hash + 1)) return false;
        if (seen >> 8 != hash >> 8) continue;
        return seen < hash + prints_before_advice && ++slot == hash + prints_before_advice;
    }
    return false;
}

// From the environment, since few programs call setlocale().
bool locale_is_unicode() {
    for (const char* variable : {"LC_ALL", "LC_CTYPE", "LANG"})
        if (const char* value = std::getenv(variable); value && *value)
            return strcasestr(value, ".utf") != nullptr;
    return false;
}

}  // namespace

std::string guard_report(const Profile& profile, const Style& style) {
    std::string text = format_timeline(profile, {}, default_top, style);
    if (profile.guard && is_due_advice(*profile.guard))
        text += paragraph("Hint: \"" + printable(*profile.guard) +
                              "\" has printed ten times. Wrap the loop around it in one more guard "
                              "to get a single time line for all its calls.",
                          style);
    return text;
}

void print_guard_report(const Profile& profile) {
    print_to_stderr(
        guard_report(profile, style_of(standard_error_descriptor, locale_is_unicode())));
}

}  // namespace scopeline::detail
