#include "format/reader/reader.hpp"

#include <algorithm>

#include "format/reader/importer.hpp"

namespace scopeline::detail {
namespace {

constexpr size_t bytes_to_judge = 64;
constexpr uint64_t events_to_share = 2000;  // fewer take less time than starting threads

std::string counted(uint64_t count, const char* one, const char* many) {
    return format_count(count) + ' ' + (count == 1 ? one : many);
}

std::string place_of(const DamageCount& damage) {
    std::string place = "at byte " + format_count(damage.first_byte);
    if (damage.places > 1)
        place += " and in " + counted(damage.places - 1, "other place", "other places");
    return place;
}

bool is_binary(std::string_view bytes) {
    return std::any_of(bytes.begin(), bytes.end(), [](unsigned char byte) {
        return byte < ' ' && (byte < '\t' || byte > '\r');
    });
}

}  // namespace

void TraceReader::feed(std::string_view bytes) {
    if (!ahead_ && helpers_ > 0 && trace_.events >= events_to_share)
        ahead_.emplace(helpers_, keeps_events_);
    if (!ahead_) return scan(bytes);
    ahead_->push(bytes);
    if (ahead_->is_full()) take(*ahead_->pop());
}

void TraceReader::take(const ScannedPiece& piece) {
    std::string_view rest = piece.text();
    if (piece.to > piece.from) {
        scan(rest.substr(0, piece.from));
        const bool is_taken = scanner_.try_skip(piece.to - piece.from, piece.events);
        rest.remove_prefix(is_taken ? piece.to : piece.from);
        if (is_taken) foreign_ += piece.slices.size();
        if (is_taken && !saved_.has_header()) {
            ahead_->add_slices(piece, trace_);
            trace_.events += piece.events;
        }
    }
    scan(rest);
}

void TraceReader::scan(std::string_view bytes) {
    scanner_.append(bytes);
    scanner_.scan();
    if (!scanner_.is_json() && scanner_.first_bytes().size() >= bytes_to_judge)
        throw Unreadable(why_empty());
}

Profile TraceReader::finish() && {
    while (const ScannedPiece* piece = ahead_ ? ahead_->pop() : nullptr) take(*piece);
    ahead_.reset();
    scanner_.finish();
    if (!saved_.has_header()) foreign_ = 0;
    std::optional<Profile> profile = saved_.has_header() ? std::move(saved_).finish(foreign_)
                                                         : import_trace(trace_, keeps_events_);
    if (!profile) throw Unreadable(why_empty());
    add_warnings(*profile);
    return std::move(*profile);
}

void TraceReader::event(const RawEvent& event) {
    // What follows the end of our file belongs to some other header.
    const bool is_ours =
        !event.saved_index.empty() && scanner_.damage(Damage::after_end).places == 0;
    if (is_ours) saved_.add(event);
    if (!saved_.has_header()) trace_.add(event);
    has_our_events_ = has_our_events_ || is_ours;
    if (!is_ours && std::string_view("XBbS").find(event.phase()) != std::string_view::npos)
        ++foreign_;
}

void TraceReader::member(std::string_view key, std::string_view value) {
    if (key == "ph")
        throw Unreadable(
            "it starts with a bare event. Put the events in [ ], with commas between them");
    if (key == "scopeline")
        saved_.add_header(value);
    else
        trace_.add_member(key, value);
}

std::string TraceReader::why_empty() const {
    if (scanner_.is_blank()) return "the file is empty";
    const std::string_view start = scanner_.first_bytes();
    if (trace_.events == 0 && is_binary(start)) return "it is a binary file, not a JSON trace";
    if (start.substr(0, 13) == R"({"scopeline":)")
        return "its saved statistics are damaged or cut short, and it has no events to go by";
    if (!scanner_.is_json()) return "it is not JSON, so it is not a Chrome trace";

    std::string cause = "it holds no timed slices";
    if (trace_.events == 0 && !scanner_.found_event_list())
        cause = "it is not a Chrome trace: no traceEvents were found";
    if (trace_.has_samples && scanner_.found_event_list()) cause += ", only sampled stacks";
    if (trace_.untimed > 0)
        cause += ": " + counted(trace_.untimed, "event has", "events have") +
                 " no valid time in microseconds";
    if (const DamageCount& damage = scanner_.damage(Damage::unreadable); damage.places > 0)
        return cause + "; it cannot be read " + place_of(damage);
    if (const DamageCount& damage = scanner_.damage(Damage::cut_short); damage.places > 0)
        return cause + "; it is cut short " + place_of(damage);
    return cause;
}

void TraceReader::add_warnings(Profile& profile) const {
    const auto warn = [&](const std::string& text) {
        profile.warnings.push_back(name_ + ": " + text);
    };
    const auto lose = [&](const char* cause, uint64_t count) {
        if (count > 0) profile.dropped[cause] += count;
    };
    const std::pair<Damage, const char*> wordings[] = {
        {Damage::unreadable, "the JSON is damaged "},
        {Damage::cut_short, "the file is cut short "},
        {Damage::stray_comma, "a comma is stray or missing "},
        {Damage::after_end, "more follows the end of the trace "},
    };
    for (const auto& [kind, wording] : wordings)
        if (scanner_.damage(kind).places > 0)
            warn(wording + place_of(scanner_.damage(kind)) + ". Every whole event was read.");
    // Our own statistics say that more events followed, even if the cut fell between two.
    const bool lost_its_end =
        scanner_.lost_last_event() ||
        (saved_.has_header() && scanner_.damage(Damage::cut_short).places > 0);
    lose("damaged", scanner_.damage(Damage::unreadable).places + lost_its_end);

    if (has_our_events_ && !saved_.has_header())
        warn(
            "its saved statistics are damaged or missing. These figures come from its events, "
            "which may be only the latest calls.");
    if (trace_.untimed > 0)
        warn("left out " + counted(trace_.untimed, "event", "events") +
             " with no valid time in microseconds.");
    if (foreign_ > 0)
        warn("left out " + counted(foreign_, "event", "events") +
             " that its saved statistics do not describe.");
    lose("invalid", trace_.untimed + foreign_);
}

}  // namespace scopeline::detail
