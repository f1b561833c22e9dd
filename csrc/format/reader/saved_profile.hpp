// Reads back a file of our own: the statistics from its header, and its events.
#pragma once

#include <vector>

#include "format/file_fields.hpp"
#include "format/reader/raw_event.hpp"
#include "format/saved_calls.hpp"

namespace scopeline::detail {

class SavedProfile {
  public:
    SavedProfile(bool keep_events, SlowestSoFar& slowest)
        : keeps_events_(keep_events), slowest_(slowest) {}

    void add_header(std::string_view header);
    // The header may come later, if a tool has reordered the keys.
    void add(const RawEvent& event);

    bool has_header() const { return has_header_; }
    // Counts in `invalid` the events that the header does not account for.
    Profile finish(uint64_t& invalid) &&;

  private:
    struct Sample {
        uint32_t counter;
        int64_t time;
        double value;
    };

    bool resolve(Event& event) const;

    const bool keeps_events_;
    SlowestSoFar& slowest_;
    bool has_header_ = false;
    Profile profile_;
    FileLayout layout_;
    std::vector<Event> events_;  // with the lane in place of the thread, until they are resolved
    std::vector<Sample> samples_;
    uint64_t invalid_ = 0;
};

// Whose a file is, from any piece of it that holds that record whole. The rest may be damaged.
std::optional<Process> first_process(std::string text);

}  // namespace scopeline::detail
