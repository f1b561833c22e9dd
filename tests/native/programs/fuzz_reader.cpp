// A libFuzzer target. Any bytes must give a refusal or a profile, the same however they are split,
// and any profile must survive being used, saved and read again.
#include <cstdlib>

#include "format/reader/reader.hpp"
#include "format/writer/writer.hpp"
#include "profile/analysis/device_usage.hpp"
#include "profile/analysis/merge.hpp"
#include "profile/analysis/time_range.hpp"
#include "profile/text/timeline.hpp"

using namespace scopeline::detail;

namespace {

Profile read_in_pieces(std::string_view bytes, size_t piece) {
    TraceReader reader("input", true);
    for (size_t at = 0; at < bytes.size(); at += piece) reader.feed(bytes.substr(at, piece));
    return std::move(reader).finish();
}

std::string saved(const Profile& profile) {
    ProfileWriter writer(profile);
    std::string text;
    for (std::string_view chunk; !(chunk = writer.next()).empty();) text += chunk;
    return text;
}

void use(const Profile& profile) {
    Query by_name;
    by_name.grouping = Grouping::name;
    by_name.threads_apart = true;
    for (const Query& query : {Query{}, by_name}) format_timeline(profile, query, 3, {});
    try {
        device_usage(profile);
        saved(cut_to_range(merge_profiles({profile, profile}), 1000, 5000));
    } catch (
        const std::invalid_argument&) {  // the times add up past their limit, or events are missing
    }
}

std::string outcome(std::string_view bytes, size_t piece, std::optional<Profile>& profile) {
    try {
        profile = read_in_pieces(bytes, piece);
    } catch (const Unreadable& refusal) {
        return refusal.what();
    }
    return saved(*profile);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const std::string_view bytes(reinterpret_cast<const char*>(data), size);
    std::optional<Profile> profile;
    const std::string file = outcome(bytes, size, profile);
    if (outcome(bytes, 1 + size % 61, profile) != file) std::abort();
    if (!profile) return 0;
    use(*profile);
    if (saved(read_in_pieces(file, file.size())) != file) std::abort();
    return 0;
}
