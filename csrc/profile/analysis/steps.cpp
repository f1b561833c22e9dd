#include "profile/analysis/steps.hpp"

#include <algorithm>
#include <limits>

namespace scopeline::detail {
namespace {

constexpr size_t most_segments = 64, sampled_steps = 256;
constexpr size_t fewest_segments_for_drift = 8;

template <class Number>
void add_saturating(Number& sum, Number more) {
    if (__builtin_add_overflow(sum, more, &sum)) sum = std::numeric_limits<Number>::max();
}

void extend(StepSegment& segment, const StepSegment& next) {
    segment.last = next.last;
    add_saturating(segment.steps, next.steps);
    add_saturating(segment.time, next.time);
    add_saturating(segment.samples, next.samples);
    add_saturating(segment.sampled_time, next.sampled_time);
    add_saturating(segment.waiting, next.waiting);
    if (next.resident > 0 && (segment.resident == 0 || next.resident < segment.resident))
        segment.resident = next.resident;
}

void add_to_sample(StepSample& sample, const SlowStep& step) {
    if (lot_of(step.number) >= sample.worst_lot) return;
    sample.numbers.push_back(int64_t(step.number));
    sample.durations.push_back(step.duration);
    sample.waits.push_back(step.waiting);
    if (sample.numbers.size() <= sampled_steps) return;
    const auto worst = std::max_element(sample.numbers.begin(), sample.numbers.end(),
                                        [](int64_t left, int64_t right) {
                                            return lot_of(uint64_t(left)) < lot_of(uint64_t(right));
                                        });
    sample.worst_lot = lot_of(uint64_t(*worst));
    const ptrdiff_t at = worst - sample.numbers.begin();
    for (auto* column : {&sample.numbers, &sample.durations, &sample.waits})
        column->erase(column->begin() + at);
}

template <class Iterator>
double typical_step(Iterator first, size_t count) {
    std::vector<double> means;
    for (; count > 0; --count, ++first) means.push_back(double(first->time) / double(first->steps));
    return median_of(means);
}

}  // namespace

bool add_step(StepSeries& series, const SlowStep& step, std::optional<uint64_t> samples,
              int64_t resident) {
    series.times.add(step.duration);
    std::vector<StepSegment>& segments = series.segments;
    const StepSegment one{step.number,   step.number,         1,
                          step.duration, samples.value_or(0), samples ? step.duration : 0,
                          resident,      step.waiting};
    if (series.has_waits) add_to_sample(series.sample, step);
    if (!segments.empty() && segments.back().steps < segments.front().steps) {
        extend(segments.back(), one);
    } else {
        if (segments.size() == most_segments) segments = condensed(segments, most_segments / 2);
        segments.push_back(one);
    }

    std::vector<SlowStep>& slowest = series.slowest;
    const auto at = std::find_if(slowest.begin(), slowest.end(), [&](const SlowStep& kept) {
        return kept.duration < step.duration;
    });
    if (size_t(at - slowest.begin()) == slow_steps_kept) return false;
    slowest.insert(at, step);
    if (slowest.size() > slow_steps_kept) slowest.pop_back();
    return true;
}

void add_wait(StepSeries& series, uint64_t step, int64_t time) {
    for (StepSegment& segment : series.segments)
        if (segment.first <= step && step <= segment.last) segment.waiting += time;
    for (SlowStep& slow : series.slowest)
        if (slow.number == step) slow.waiting += time;
    const std::vector<int64_t>& numbers = series.sample.numbers;
    const auto at = std::lower_bound(numbers.begin(), numbers.end(), int64_t(step));
    if (at != numbers.end() && *at == int64_t(step))
        series.sample.waits[size_t(at - numbers.begin())] += time;
}

std::vector<StepSeries> step_series_of(const Profile& profile) {
    std::map<uint32_t, StepSeries> imported;
    int64_t all_time = 0;
    for (const Step& step : profile.steps) {
        if (__builtin_add_overflow(all_time, step.duration, &all_time)) break;
        StepSeries& series = imported[step.rank];
        series.rank = step.rank;
        series.has_waits = step.waiting.has_value();
        add_step(series, {step.number, step.start, step.duration, step.waiting.value_or(0)},
                 std::nullopt);
    }
    std::vector<StepSeries> all = profile.step_series;
    for (auto& item : imported) all.push_back(std::move(item.second));
    std::stable_sort(all.begin(), all.end(),
                     [](const auto& left, const auto& right) { return left.rank < right.rank; });
    return all;
}

std::optional<int64_t> untracked_in_steps(const Profile& profile) {
    int64_t time = 0;
    size_t unmatched = 0;  // series without their thread
    for (const StepSeries& series : profile.step_series) {
        add_saturating(time, series.times.sum);
        unmatched += series.times.calls > 0;
    }
    for (const Thread& thread : profile.threads)
        unmatched -= thread.is_stepping && thread.tracked_is_exact;
    if (time <= 0 || unmatched != 0 || !profile.steps.empty()) return std::nullopt;
    for (const Entry& entry : profile.entries)
        if (profile.threads[entry.thread].is_stepping && profile.paths.parent(entry.path) == none)
            time -= std::clamp<int64_t>(entry.measure.total - entry.measure.outside_steps, 0, time);
    return time;
}

std::vector<StepSegment> condensed(std::vector<StepSegment> segments, size_t count) {
    const size_t width = (segments.size() + count - 1) / count;
    size_t kept = 0;
    for (size_t at = 0; at < segments.size(); ++at) {
        if (at % width == 0)
            segments[kept++] = segments[at];
        else
            extend(segments[kept - 1], segments[at]);
    }
    segments.resize(kept);
    return segments;
}

std::optional<double> drift_of(const StepSeries& series) {
    const std::vector<StepSegment>& segments = series.segments;
    if (segments.size() < fewest_segments_for_drift) return std::nullopt;
    const size_t quarter = std::max<size_t>(segments.size() / 4, 3);
    const double early = typical_step(segments.begin(), quarter);
    if (early <= 0) return std::nullopt;
    return typical_step(segments.rbegin(), quarter) / early - 1;
}

}  // namespace scopeline::detail
