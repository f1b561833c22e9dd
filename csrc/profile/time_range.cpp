#include "profile/time_range.hpp"

#include <algorithm>

#include "profile/operator_rows.hpp"
#include "profile/spans.hpp"

namespace scopeline::detail {
namespace {

class Cut {
  public:
    Cut(const Profile& source, int64_t start, int64_t end)
        : source_(source), categories_(source), start_(std::min(start, longest_time)), end_(end) {}

    Profile make() && {
        copy_description();
        for (const Event& event : source_.events)
            if (overlaps(event.start, end_of(event))) cut_.events.push_back(event);
        sort_by_stack(cut_.events);
        for (Event& event : cut_.events) add(event);
        while (!stack_.empty()) close();
        measure_threads();
        if (has_launched_kernels())
            cut_.warnings.push_back(
                "A time range keeps the kernels, but not which operator launched them, so "
                "operators have no GPU time here.");
        keep_operator_calls();
        for (const Step& step : source_.steps)
            if (step.start >= start_ && step.start + step.duration <= end_)
                cut_.steps.push_back({step.number, step.start - start_, step.duration, step.rank});
        for (const CounterSeries& counter : source_.counters) add(counter);
        return std::move(cut_);
    }

  private:
    struct Frame {
        Event event;
        int64_t whole_end;
        Coverage children{};
    };

    bool overlaps(int64_t start, int64_t end) const {
        return start < end_ && (end > start_ || start >= start_);
    }
    int64_t clipped(int64_t time) const { return std::clamp(time, start_, end_) - start_; }

    void copy_description() {
        cut_.guard = source_.guard;
        cut_.clock = source_.clock;
        cut_.disabled = source_.disabled;
        cut_.for_gpu = source_.for_gpu;
        cut_.paths = source_.paths;
        cut_.threads = source_.threads;
        cut_.streams = source_.streams;
        cut_.categories = source_.categories;
        cut_.dropped = source_.dropped;
        cut_.warnings = source_.warnings;
        if (cut_.dropped.erase("events") > 0)
            cut_.warnings.push_back(
                "Older events had left the buffer, so this time range may lack calls.");
        if (source_.origin) cut_.origin = std::min(*source_.origin + start_, longest_time);
        std::vector<Run> runs = runs_of(source_);
        for (const Process& process : source_.processes)  // a wall leaves out skipped steps
            if (Run& run = runs[process.run]; !process.is_child && run.wall > 0)
                run.wall = std::max(run.wall, std::min(process.length, longest_time - run.start));
        for (const Run& run : runs) {
            cut_.runs.push_back(
                {clipped(run.start), clipped(run.start + run.wall) - clipped(run.start)});
            cut_.wall += cut_.runs.back().wall;
        }
    }

    // Sizes are maxima over the whole recording, so a range has none.
    void keep_operator_calls() {
        OperatorDetails& details = cut_.details;
        for (OperatorCall call : source_.details.calls) {
            if (call.start < start_ || call.start + call.duration > end_) continue;
            call.start -= start_;
            details.calls.push_back(call);
            details.shapes.push_back({call.owner, call.description});
            details.shapes.back().host.add(call.duration);
        }
        if (details.calls.empty()) return;
        details.operators = source_.details.operators;
        details.descriptions = source_.details.descriptions;
        details.shapes = shape_rows(cut_);
    }

    // Nesting goes by the whole spans: clipping can make overlapping siblings look nested.
    void add(Event& event) {
        const int64_t whole_end = end_of(event), end = clipped(whole_end);
        while (!stack_.empty() && !(on_one_stack(event, stack_.back().event) &&
                                    is_inside(event.start, whole_end, stack_.back().whole_end)))
            close();
        event.open = event.open || whole_end > end_;
        event.start = clipped(event.start);
        event.duration = end - event.start;
        // Kernels that overlap on a stream are no parent and child.
        if (!stack_.empty() && cut_.paths.parent(event.path) != none)
            stack_.back().children.add(event.start, end);
        stack_.push_back({event, whole_end});
    }

    void close() {
        const auto [event, whole_end, children] = stack_.back();
        stack_.pop_back();
        add_time(all_time_, event.duration);
        const auto [at, added] =
            entries_.try_emplace(pair_key(event.thread, event.path), cut_.entries.size());
        if (added) cut_.entries.push_back({event.path, event.thread, {}, categories_.of(event)});
        Measure& measure = cut_.entries[at->second].measure;
        const int64_t self = event.duration - children.covered();
        if (is_queued_work(event)) {
            measure.gpu.finished.add(event.duration);
            measure.gpu.total += event.duration;
            measure.gpu.self += self;
            return;
        }
        measure.total += event.duration;
        measure.self += self;
        measure.open += event.open;
        if (event.open) return;
        measure.finished.add(event.duration);
        measure.first_end = std::min(measure.first_end, end_of(event));
    }

    // A host scope's span on the GPU, as opposed to an imported kernel.
    bool is_queued_work(const Event& event) const {
        return event.stream != cut_.threads[event.thread].stream;
    }

    bool has_launched_kernels() const {
        const auto& threads = source_.threads;
        const auto& entries = source_.entries;
        return std::any_of(threads.begin(), threads.end(),
                           [](const Thread& one) { return one.stream != none; }) &&
               std::any_of(entries.begin(), entries.end(),
                           [](const Entry& one) { return bool(one.measure.gpu); });
    }

    void measure_threads() {
        std::vector<Event> events = cut_.events;
        std::sort(events.begin(), events.end(),
                  [](const Event& left, const Event& right) { return left.start < right.start; });
        std::vector<Coverage> tracked(cut_.threads.size());
        for (const Event& event : events)
            if (!is_queued_work(event)) tracked[event.thread].add(event.start, end_of(event));
        for (size_t at = 0; at < tracked.size(); ++at) {
            cut_.threads[at].tracked = tracked[at].covered();
            cut_.threads[at].tracked_is_exact = true;
        }
    }

    // A counter holds its value, so the last sample before the range moves to its start.
    void add(const CounterSeries& counter) {
        CounterSeries kept{counter.name, counter.process, counter.rank, counter.run};
        for (const auto& [time, value] : counter.samples) {
            if (time >= end_) break;
            if (time <= start_) kept.samples.clear();
            kept.samples.emplace_back(clipped(time), value);
        }
        if (!kept.samples.empty()) cut_.counters.push_back(std::move(kept));
    }

    const Profile& source_;
    const EventCategories categories_;
    const int64_t start_, end_;
    Profile cut_;
    std::vector<Frame> stack_;
    std::unordered_map<uint64_t, size_t> entries_;
    int64_t all_time_ = 0;
};

}  // namespace

Profile cut_to_range(const Profile& profile, int64_t start, int64_t end) {
    return Cut(profile, start, end).make();
}

}  // namespace scopeline::detail
