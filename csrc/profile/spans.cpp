#include "profile/spans.hpp"

namespace scopeline::detail {

void sort_by_stack(std::vector<Event>& events) {
    const auto key = [](const Event& event) {
        return std::tuple(event.thread, event.stream + 1, uint32_t{event.track}, event.start,
                          -event.duration, event.path);
    };
    const auto precedes = [&](const Event& left, const Event& right) {
        return key(left) < key(right);
    };

    // Events are stored as they end, so each has only to move in front of its descendants.
    // That is several times quicker than a general sort, unless stacks are interleaved.
    size_t moves_left = 16 * events.size();
    for (auto next = events.begin(); next != events.end(); ++next) {
        const Event event = *next;
        auto place = next;
        for (; place != events.begin() && moves_left > 0 && precedes(event, place[-1]);
             --place, --moves_left)
            *place = place[-1];
        *place = event;
        if (moves_left == 0) return std::stable_sort(events.begin(), events.end(), precedes);
    }
}

}  // namespace scopeline::detail
