// How long the GPU waited for other ranks in each step. The host only queues a collective, so its
// own waits say nothing there.
#pragma once

#include <deque>

#include "profile/analysis/steps.hpp"
#include "session/collector.hpp"

namespace scopeline::detail {

class GpuWaits {
  public:
    void end_step(const EndedStep& ended, Ticks time) {
        if (!ended.is_recorded) return *this = {}, void(forgotten_until_ = time);
        SlowStep step = ended.step;
        step.waiting = std::exchange(in_running_step_, 0);
        add_step(steps_, step, std::nullopt);
        ends_.emplace_back(time, step.number);
        if (ends_.size() <= steps_in_flight) return;
        forgotten_until_ = ends_.front().first;
        ends_.pop_front();
    }

    // It belongs to the step that queued it.
    void add(Ticks queued, int64_t duration) {
        steps_.has_waits = true;
        if (queued < forgotten_until_) return;
        const auto step = std::lower_bound(ends_.begin(), ends_.end(), End(queued, 0));
        if (step == ends_.end())
            in_running_step_ += duration;
        else
            add_wait(steps_, step->second, duration);
    }

    void replace_in(StepSeries& series) const {
        if (!steps_.has_waits || steps_.times.calls != series.times.calls) return;
        for (size_t at = 0; at < series.segments.size(); ++at)
            series.segments[at].waiting = steps_.segments[at].waiting;
        for (SlowStep& step : series.slowest)
            for (const SlowStep& own : steps_.slowest)
                if (own.number == step.number) step.waiting = own.waiting;
        series.sample = steps_.sample;
        series.itemised.clear();
    }

  private:
    using End = std::pair<Ticks, uint64_t>;
    static constexpr size_t steps_in_flight = 1024;

    StepSeries steps_;  // the same as the session's, but for their waits
    std::deque<End> ends_;
    Ticks forgotten_until_ = 0;
    int64_t in_running_step_ = 0;
};

}  // namespace scopeline::detail
