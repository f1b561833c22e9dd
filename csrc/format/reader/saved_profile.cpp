#include "format/reader/saved_profile.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "format/reader/saved_header.hpp"
#include "format/reader/values.hpp"
#include "profile/analysis/device_usage.hpp"
#include "profile/spans.hpp"

namespace scopeline::detail {

void SavedProfile::add_header(std::string_view header) {
    if (std::exchange(has_header_, true)) throw Unreadable("it has two \"scopeline\" keys");
    read_header(header, profile_, layout_);
}

void SavedProfile::add(const RawEvent& event) {
    const auto index = saved_number<uint32_t>(event.saved_index);
    const auto time = nanoseconds_of(event.ts);
    if (event.phase() == 'C') {
        const auto value = number_of<double>(member_of(event.args, "value"));
        if (!index || !time || !value || !std::isfinite(*value)) return void(++invalid_);
        if (keeps_events_) samples_.push_back({*index, *time, *value});
    } else if (event.phase() == 'X') {
        const auto duration = nanoseconds_of(event.dur);
        const uint32_t lane = saved_number<uint32_t>(event.tid).value_or(0) - 1;
        if (!index || !time || !duration) return void(++invalid_);
        // Spans on a GPU are needed even for statistics: they say how busy it was.
        if (keeps_events_ || lane >= layout_.lanes.size() ||
            (layout_.lanes[lane].stream != none && profile_.devices.empty()))
            events_.push_back({*time, *duration, *index, lane,
                               saved_number<uint32_t>(event.saved_track).value_or(0) & most_tracks,
                               event.saved_open == "true"});
    }
}

bool SavedProfile::resolve(Event& event) const {
    if (event.thread >= layout_.lanes.size() || event.path >= profile_.paths.size()) return false;
    if (event.start < 0 || event.duration < 0 || end_of(event) > longest_time || layout_.shift < 0)
        return false;
    event.start -= layout_.shift;
    event.stream = layout_.lanes[event.thread].stream;
    event.thread = layout_.lanes[event.thread].thread;
    return true;
}

Profile SavedProfile::finish(uint64_t& invalid) && {
    size_t kept = 0;
    for (Event& event : events_)
        if (resolve(event)) events_[kept++] = event;
    invalid += invalid_ + events_.size() - kept;
    events_.resize(kept);
    if (profile_.entries.empty() && kept > 0) throw Unreadable("its saved statistics are missing");
    profile_.events = std::move(events_);

    std::stable_sort(samples_.begin(), samples_.end(), [](const Sample& left, const Sample& right) {
        return left.time < right.time;
    });
    for (const Sample& sample : samples_) {
        if (sample.counter < profile_.counters.size() && sample.time >= 0 && layout_.shift >= 0)
            profile_.counters[sample.counter].samples.emplace_back(sample.time - layout_.shift,
                                                                   sample.value);
        else
            ++invalid;
    }
    if (!keeps_events_) {
        profile_.devices = device_usage(profile_);
        profile_.events = std::vector<Event>();
        for (Thread& thread : profile_.threads) thread.launches = std::vector<KernelLaunch>();
    }
    return std::move(profile_);
}

}  // namespace scopeline::detail
