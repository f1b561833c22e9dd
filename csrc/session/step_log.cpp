#include "session/step_log.hpp"

#include "base/limits.hpp"
#include "profile/analysis/steps.hpp"

namespace scopeline::detail {
namespace {

template <class Map, class Predicate>
void erase_where(Map& map, Predicate goes) {
    for (auto item = map.begin(); item != map.end();) item = goes(*item) ? map.erase(item) : ++item;
}

const ThreadLog* own_among(const Recorders& logs) {
    for (const auto& log : logs)
        if (log.get() == scopeline_private_thread) return log.get();
    return nullptr;
}

}  // namespace

void StepLog::restart(Ticks time) {
    series_ = {};
    slow_.clear();
    begin_period(time);
}

void StepLog::begin_period(Ticks time) {
    start_ = time;
    positions_.clear();
    waits_ = {};
    for (auto& step : slow_) step.second.spans.clear();  // the builder has them by now
}

void StepLog::forget(Ticks start) {
    restart(start);
    number = thread_ = 0;
    is_warm = false;
}

SlowStep StepLog::record(const Recorders& logs, const Window& window, Ticks time,
                         const TimeScale& scale, const StepReport& report) {
    const int64_t duration = scale.duration(ticks_between(start_, time));
    SlowStep step{number, 0, duration};
    if (are_automatic && !series_.start_up) series_.start_up = scale.position(start_);
    if (report.workers) series_.workers = report.workers;
    if (report.tokens) series_.tokens += *report.tokens, series_.token_time += duration;
    if (const ThreadLog* own = own_among(logs)) {
        thread_ = own->thread;
        if (const auto waited = has_ranks ? waits_.read(*own, window, time) : std::nullopt) {
            series_.has_waits = true;
            step.waiting = std::min(scale.duration(*waited), duration);
            itemise_waits(*own, scale);
        }
    }
    if (add_step(series_, step, report.samples, report.resident)) keep_events(logs, time);
    note_positions(logs, time);
    ++number;
    return step;
}

void StepLog::itemise_waits(const ThreadLog& log, const TimeScale& scale) {
    std::vector<StepWaits>& steps = series_.itemised;
    const auto worst = std::max_element(steps.begin(), steps.end(), [](auto& left, auto& right) {
        return lot_of(left.number) < lot_of(right.number);
    });
    const bool is_full = steps.size() == limits::itemised_steps;
    const auto position = positions_.find(log.serial);
    if (position == positions_.end() || (is_full && lot_of(worst->number) < lot_of(number))) return;
    const uint64_t first = position->second.event, end = log.ring.written.acquire();
    const std::vector<SpanCopy> spans = log.events.copy(first, end);
    const std::vector<Ticks> waits = waits_.waits_among(spans);
    if (spans.size() < end - first || waits.size() > limits::itemised_waits) return;
    StepWaits& step = is_full ? *worst : steps.emplace_back();
    step = {number, {}};
    for (Ticks wait : waits) step.waits.push_back(scale.duration(wait));
}

void StepLog::begin_late(const Recorders& logs, const Window* window, Ticks time, uint64_t next) {
    if (const ThreadLog* own = own_among(logs); own && window && has_ranks)
        waits_.read(*own, *window, time);
    auto before = positions_;
    note_positions(logs, time);
    for (auto& [serial, position] : positions_) {
        if (!before.count(serial)) position.leaves_out_all_before = true;
        std::vector<Ticks>& totals = before[serial].totals;
        totals.resize(position.totals.size());
        position.left_out.resize(totals.size());
        for (size_t at = 0; at < totals.size(); ++at)
            position.left_out[at] += ticks_between(totals[at], position.totals[at]);
    }
    number = next;
}

void StepLog::note_positions(const Recorders& logs, Ticks time) {
    for (const auto& log : logs) {
        Position& position = positions_[log->serial];
        position.step = number;
        position.event = log->ring.written.acquire();
        read_totals(*log, time, position.totals);
    }
    if (positions_.size() > logs.size())
        erase_where(positions_, [&](const auto& item) { return item.second.step != number; });
    start_ = time;
}

void StepLog::keep_events(const Recorders& logs, Ticks end) {
    Slow& slow = slow_[number] = {start_, end, {}};
    for (const auto& log : logs) {
        const auto position = positions_.find(log->serial);
        auto kept = std::make_shared<KeptSpans>();
        kept->end = log->ring.written.acquire();
        kept->spans =
            log->events.copy(position == positions_.end() ? 0 : position->second.event, kept->end);
        if (!kept->spans.empty()) slow.spans[log->serial] = std::move(kept);
    }
    erase_where(slow_, [&](const auto& item) {
        return std::none_of(series_.slowest.begin(), series_.slowest.end(),
                            [&](const SlowStep& step) { return step.number == item.first; });
    });
}

void StepLog::annotate(const ThreadLog& log, ThreadSnapshot& snapshot) const {
    for (const auto& step : slow_)
        if (const auto kept = step.second.spans.find(log.serial); kept != step.second.spans.end())
            snapshot.kept.push_back(kept->second);
    const auto position = positions_.find(log.serial);
    for (size_t at = 0; at < snapshot.values.size(); ++at) {
        const uint32_t index = snapshot.nodes[at]->index;
        const bool is_known =
            position != positions_.end() && index < position->second.totals.size();
        NodeInWindow& value = snapshot.values[at];
        value.in_running_step =
            ticks_between(is_known ? position->second.totals[index] : 0, value.lifetime_total);
        if (!is_known || index >= position->second.left_out.size()) continue;
        const Ticks before_window = position->second.leaves_out_all_before
                                        ? ticks_between(value.total, value.lifetime_total)
                                        : 0;
        value.before_step = ticks_between(before_window, position->second.left_out[index]);
    }
}

std::vector<SlowStep> StepLog::slowest(const TimeScale& scale) const {
    std::vector<SlowStep> steps;
    for (const SlowStep& step : series_.slowest) {
        const auto slow = slow_.find(step.number);
        if (slow == slow_.end()) continue;  // memory ran out
        const int64_t start = scale.position(slow->second.start);
        const int64_t end = std::max(scale.position(slow->second.end), start);  // clocks jump
        steps.push_back({step.number, start, end - start, step.waiting});
    }
    return steps;
}

void StepLog::add_to(Profile& profile, const TimeScale& scale, uint32_t rank) const {
    if (series_.times.calls == 0 && series_.skipped == 0) return;
    StepSeries& series = profile.step_series.emplace_back(series_);
    series.rank = rank;
    series.slowest = slowest(scale);
}

}  // namespace scopeline::detail
