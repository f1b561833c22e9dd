// Arithmetic on spans of time, for statistics that come from events.
#pragma once

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <tuple>

#include "profile/profile.hpp"

namespace scopeline::detail {

// About 146 years. The sum or difference of two times within it cannot overflow.
constexpr int64_t longest_time = (int64_t{1} << 62) - 1;

inline void add_time(int64_t& sum, int64_t time) {
    if (time < 0 || time > longest_time - sum)
        throw std::invalid_argument("its times add up to more than the limit of 146 years");
    sum += time;
}

// The time that spans cover, counting overlaps once. They must come in order of start.
class Coverage {
  public:
    void add(int64_t start, int64_t end) {
        if (end <= until_) return;
        covered_ += end - std::max(start, until_);
        until_ = end;
    }
    int64_t covered() const { return covered_; }

  private:
    int64_t until_ = INT64_MIN;
    int64_t covered_ = 0;
};

// Whether a span that starts no earlier than another lies inside it.
inline bool is_inside(int64_t start, int64_t end, int64_t outer_end) {
    return start < outer_end && end <= outer_end;
}

inline int64_t end_of(const Event& event) { return event.start + event.duration; }

inline bool on_one_stack(const Event& left, const Event& right) {
    return left.thread == right.thread && left.stream == right.stream && left.track == right.track;
}

// Each stack's events together, parents before their children.
void sort_by_stack(std::vector<Event>& events);

// An imported event has its category. Any other has that of its path on its thread.
class EventCategories {
  public:
    explicit EventCategories(const Profile& profile) {
        for (const Entry& entry : profile.entries)
            if (entry.category != none)
                known_.try_emplace(pair_key(entry.thread, entry.path), entry.category);
    }

    uint32_t of(const Event& event) const {
        return event.category == as_its_path ? of_path(event) : event.category;
    }

    uint32_t of_path(const Event& event) const {
        const auto found = known_.find(pair_key(event.thread, event.path));
        return found == known_.end() ? none : found->second;
    }

  private:
    std::unordered_map<uint64_t, uint32_t> known_;
};

}  // namespace scopeline::detail
