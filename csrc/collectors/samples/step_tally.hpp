// A quantity split among start-up, recorded steps, and the time since the last step.
//
// Which of those an amount belongs to is known only later. It notes the stretch between steps that
// it came in, and is sorted out when next touched, so the end of a step visits no tally.
#pragma once

#include <algorithm>
#include <cstdint>

namespace scopeline::detail {

struct Stretches {
    uint64_t running = 0;
    uint64_t first_recorded = 0;

    bool has_steps() const { return running > first_recorded; }
};

template <bool is_peak = false>
struct StepTally {
    int64_t start_up = 0, steps = 0, after = 0;
    uint64_t stretch = 0;

    static int64_t joined(int64_t left, int64_t right) {
        return is_peak ? std::max(left, right) : left + right;
    }

    StepTally as_of(const Stretches& now) const {
        if (stretch == now.running) return *this;
        if (stretch < now.first_recorded) return {total(), 0, 0, now.running};
        return {start_up, joined(steps, after), 0, now.running};
    }

    void add(const StepTally& other, const Stretches& now) {
        const StepTally own = as_of(now), more = other.as_of(now);
        *this = {joined(own.start_up, more.start_up), joined(own.steps, more.steps),
                 joined(own.after, more.after), now.running};
    }
    void add(int64_t amount, const Stretches& now) { add({0, 0, amount, now.running}, now); }

    int64_t total() const { return joined(joined(start_up, steps), after); }
};

}  // namespace scopeline::detail
