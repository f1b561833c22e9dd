#include "profile/analysis/event_audit.hpp"

#include <stdexcept>
#include "base/text.hpp"
#include "profile/analysis/rows.hpp"
#include "profile/buckets.hpp"
#include "profile/spans.hpp"

namespace scopeline::detail {
namespace {

using EventEnds = std::vector<int64_t>;  // ascending

size_t count_within(const EventEnds& ends, const SlowStep& step) {
    if (step.duration <= 0) return 0;
    return size_t(std::upper_bound(ends.begin(), ends.end(), step.start + step.duration) -
                  std::upper_bound(ends.begin(), ends.end(), step.start));
}

// A buffer holds the latest events. Before them there are only those that ended in slow steps: of
// each the latest, up to a buffer's worth, or in a checkpoint as many of the longest.
class BufferAudit {
  public:
    BufferAudit(const Profile& profile, const std::vector<EventEnds>& ends, size_t source)
        : profile_(profile),
          all_ends_(ends),
          ends_(ends[source]),
          thread_(profile.threads[source / 2]) {
        for (const StepSeries& series : profile.step_series) {
            if (series.rank != thread_.rank) continue;
            steps_.insert(steps_.end(), series.slowest.begin(), series.slowest.end());
            ++series_;
        }
        std::sort(steps_.begin(), steps_.end(),
                  [](const auto& left, const auto& right) { return left.start < right.start; });
        for (const Process& process : profile.processes) {
            if (process.rank != thread_.rank) continue;
            is_checkpoint_ = is_checkpoint_ || process.incomplete;
            ++processes_;
        }
        latest_ = std::find_if(ends_.begin(), ends_.end(),
                               [&](int64_t end) { return !is_near_a_slow_step(end); });
    }

    std::vector<Stretch> of_the_latest() const {
        if (latest_ != ends_.end()) return {{*latest_, INT64_MAX}};
        if (is_checkpoint_) return {};
        return {{ends_.back(), INT64_MAX}};
    }

    void add_slow_steps(SourceAudit& source) const {
        if (series_ != 1) return;  // whose they are is not known
        size_t capacity = size_t(ends_.end() - latest_);
        for (SlowStep step : steps_) {
            --step.duration;  // what ends just then may have come after it
            if (!is_checkpoint_) capacity = std::max(capacity, count_within(ends_, step));
        }
        int64_t longest_missing = 0;
        for (const auto& item : source.paths)
            longest_missing = std::max(longest_missing, item.second.longest_missing());

        std::vector<Stretch> kept;
        int64_t previous_end = -1;
        for (const SlowStep& step : steps_) {
            const size_t count = count_within(ends_, step);
            if (count == 0 || (is_checkpoint_ && count_of_the_rank(step) >= capacity)) continue;
            const auto first = std::upper_bound(ends_.begin(), ends_.end(), step.start);
            // A buffer that is copied while it fills comes out a little short. And the steps may be
            // another process's, in one of which this buffer happens to begin.
            const bool is_whole =
                count < capacity - capacity / 8 && (processes_ <= 1 || !kept.empty());
            if (!is_whole || step.start != previous_end)
                kept.push_back({is_whole ? step.start : *first, 0});
            previous_end = step.start + step.duration;
            const int64_t last = first[ptrdiff_t(count) - 1];
            const bool holds_the_latest = !is_checkpoint_ && last == ends_.back();
            kept.back().end =
                holds_the_latest ? INT64_MAX : end_of_step(step, last, longest_missing);
        }
        source.complete.insert(source.complete.end(), kept.begin(), kept.end());
    }

  private:
    // Other threads are read a moment after a step's end, and ticks are converted at several rates.
    bool is_near_a_slow_step(int64_t time) const {
        return any_in(steps_, [&](const SlowStep& step) {
            const int64_t slack = (step.start + step.duration) / 10'000 +
                                  (profile_.threads.size() > 1 ? step.duration / 100 : 0);
            return time >= step.start - slack && time - slack <= step.start + step.duration;
        });
    }

    size_t count_of_the_rank(const SlowStep& step) const {
        size_t count = 0;
        for (size_t source = 0; source < all_ends_.size(); ++source)
            if (profile_.threads[source / 2].rank == thread_.rank)
                count += count_within(all_ends_[source], step);
        return count;
    }

    // A call that ran across the step's end was not kept. On one stack, it either began after the
    // last that was, or is an ancestor of that one, whose path shows it.
    int64_t end_of_step(const SlowStep& step, int64_t last, int64_t longest_missing) const {
        const int64_t end = step.start + step.duration;
        const int64_t safe = std::max(end - longest_missing, thread_.has_tasks ? 0 : last);
        return end - safe <= step.duration / 1000 ? end : safe;
    }

    const Profile& profile_;
    const std::vector<EventEnds>& all_ends_;
    const EventEnds& ends_;
    const Thread& thread_;
    std::vector<SlowStep> steps_;
    size_t series_ = 0, processes_ = 0;  // of its rank
    bool is_checkpoint_ = false;
    EventEnds::const_iterator latest_;
};

std::vector<SourceAudit> tally_events(const Profile& profile) {
    std::vector<SourceAudit> sources(2 * profile.threads.size());
    for (const Entry& entry : profile.entries) {
        const Measure& measure = entry.measure;
        PathAudit& host = sources[source_of(entry.thread, false)].paths[entry.path];
        host.finished.merge(measure.finished);
        host.open += measure.open;
        host.total += measure.total;
        const Thread& thread = profile.threads[entry.thread];
        const bool has_kernels =
            measure.gpu.is_sum || !thread.launches.empty() || !thread.borrowed.empty();
        if (!measure.gpu || has_kernels) continue;
        PathAudit& queued = sources[source_of(entry.thread, true)].paths[entry.path];
        queued.finished.merge(measure.gpu.finished);
        queued.total += measure.gpu.total;
    }
    const auto source_for = [&](const Event& event) -> SourceAudit& {
        return sources[source_of(event.thread, is_queued_work(profile, event))];
    };
    for (const Event& event : profile.events)
        source_for(event).first_start = std::min(source_for(event).first_start, event.start);
    for (const Event& event : profile.events) {
        PathAudit& path = source_for(event).paths[event.path];
        add_time(path.event_time, event.duration);
        if (event.open) {
            ++path.open_events;
            path.open_time += event.duration;
            continue;
        }
        path.durations.push_back(event.duration);
        if (event.start == source_for(event).first_start)
            ++path.first_events;
        else
            path.shortest = std::min(path.shortest, event.duration);
    }
    return sources;
}

bool is_complete_in(const SourceAudit& source, Stretch range) {
    return !source.lost_events || any_in(source.complete, [&](const Stretch& whole) {
        return whole.start <= range.start && range.end <= whole.end;
    });
}

// Exact, and as --start and --end take it.
std::string in_seconds(int64_t time) {
    std::string text =
        std::to_string(time / 1'000'000'000) + formatted(".%09d", int(time % 1'000'000'000));
    text.erase(text.find_last_not_of('0') + 1);
    if (text.back() == '.') text.pop_back();
    return text + 's';
}

std::string stretch_text(Stretch stretch) {
    return "from " + in_seconds(std::max<int64_t>(stretch.start, 0)) +
           (stretch.end == INT64_MAX ? " on" : " to " + in_seconds(stretch.end));
}

// The part that holds the most time of the sources that lost events.
Stretch best_part(const std::vector<SourceAudit>& sources, Stretch asked) {
    Stretch best = asked;
    double most = 0;
    for (const SourceAudit& source : sources)
        for (const Stretch& whole : source.complete) {
            const Stretch part{std::max(whole.start, asked.start), std::min(whole.end, asked.end)};
            if (part.start >= part.end) continue;
            const auto count = std::count_if(sources.begin(), sources.end(), [&](const auto& one) {
                return one.lost_events && is_complete_in(one, part);
            });
            if (const double time = double(count) * double(part.end - part.start); time > most)
                most = time, best = part;
        }
    return best;
}

[[noreturn]] void refuse_range(const std::vector<SourceAudit>& sources) {
    std::vector<std::string> parts;
    for (auto source = sources.begin(); source != sources.end() && parts.empty(); ++source)
        for (const Stretch& whole : source->complete)
            if (whole.start < whole.end) parts.push_back(stretch_text(whole));
    std::string text = "the events of that time range are missing, so its figures would be wrong";
    if (!parts.empty())
        text += ". Choose one where they were kept (" + first_few(parts) +
                "), or record with a larger events=";
    throw std::invalid_argument(text);
}

}  // namespace

int64_t PathAudit::rounding() const {
    return total / 1000 + int64_t(durations.size() + open_events);
}

bool PathAudit::has_pieces() const {
    // A window on a busy thread may have a few events more, and knows its shortest call only as
    // well as a percentile.
    return durations.size() > finished.calls + finished.calls / 8 ||
           double(shortest) + 2 < 0.85 * double(finished.min);
}

bool PathAudit::spans_unrecorded_time() const {
    return std::max(event_time, finished.sum) - rounding() > total;
}

int64_t PathAudit::clipped_time() const {
    const int64_t beyond = std::max<int64_t>(finished.sum, 0) - std::max<int64_t>(total, 0);
    if (first_events == 0 || beyond + open_time <= int64_t(open_events)) return 0;
    return std::min(beyond + open_time, longest_time) / int64_t(first_events);
}

// Goes down both lists until a call is clearly longer than the next event.
int64_t PathAudit::longest_missing() const {
    const int64_t missing_time = std::max<int64_t>(total - event_time, 0);
    size_t matched = 0;
    const Histogram buckets = finished.histogram.unpacked();
    for (auto bucket = buckets.rbegin(); bucket != buckets.rend(); ++bucket) {
        if (bucket->second <= durations.size() - matched) {
            matched += bucket->second;
            if (matched == 0 || bucket_of(durations[matched - 1]) + 2 >= bucket->first) continue;
        }
        return int64_t(std::min(bucket_lowest(bucket->first + 2), double(missing_time)));
    }
    return 0;
}

std::vector<SourceAudit> audit_events(const Profile& profile) {
    std::vector<SourceAudit> sources = tally_events(profile);
    const bool evicted = profile.dropped.count("events");
    bool any_lost = false;
    for (SourceAudit& source : sources)
        for (const auto& [number, path] : source.paths)
            if (path.finished.calls > path.durations.size() ||
                (evicted && path.total - path.rounding() > path.event_time))
                any_lost = source.lost_events = true;
    // In a damaged file, any event may be missing.
    if (!any_lost || profile.dropped.count("damaged") || profile.dropped.count("invalid"))
        return sources;

    std::vector<EventEnds> ends(sources.size());
    for (const Event& event : profile.events)
        if (!event.open)
            ends[source_of(event.thread, is_queued_work(profile, event))].push_back(end_of(event));
    for (EventEnds& list : ends) std::sort(list.begin(), list.end());
    for (size_t at = 0; at < sources.size(); ++at) {
        const bool queued = at % 2;
        if (!sources[at].lost_events || ends[at].empty()) continue;
        if (queued && profile.dropped.count("gpu_unplaced")) continue;
        if (!evicted) {  // the calls without events ended while the thread was being read
            sources[at].complete = {{0, INT64_MAX}};
            continue;
        }
        const BufferAudit buffer(profile, ends, at);
        sources[at].complete = buffer.of_the_latest();
        if (queued) continue;  // slow steps keep host events only
        for (auto& [number, path] : sources[at].paths)
            std::sort(path.durations.rbegin(), path.durations.rend());
        buffer.add_slow_steps(sources[at]);
    }
    return sources;
}

RangePlan plan_range(const Profile& profile, const std::vector<SourceAudit>& sources,
                     Stretch asked) {
    RangePlan plan{best_part(sources, asked), std::vector<bool>(sources.size()), {}};
    if (plan.range.start != asked.start || plan.range.end != asked.end)
        plan.warnings.push_back("This is only the part " + stretch_text(plan.range) +
                                " of the time range: older events had left the buffer.");
    std::vector<std::string> threads, on_gpu;
    for (uint32_t thread = 0; thread < profile.threads.size(); ++thread) {
        const size_t host = source_of(thread, false), queued = source_of(thread, true);
        plan.keeps[host] = is_complete_in(sources[host], plan.range);
        plan.keeps[queued] = plan.keeps[host] && is_complete_in(sources[queued], plan.range);
        if (!plan.keeps[queued])
            (plan.keeps[host] ? on_gpu : threads).push_back(title_of(profile.threads[thread]));
    }
    if (!threads.empty() && threads.size() == profile.threads.size()) refuse_range(sources);
    if (!threads.empty())
        plan.warnings.push_back("These threads lack events in this time range, and are left out: " +
                                first_few(threads) + '.');
    if (!on_gpu.empty())
        plan.warnings.push_back(
            "The GPU's events or launches are missing in this time range, so these threads have no "
            "GPU time: " +
            first_few(on_gpu) + '.');
    return plan;
}

}  // namespace scopeline::detail
