#include "profile/analysis/time_range.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "profile/analysis/borrowed_time.hpp"
#include "profile/analysis/event_audit.hpp"
#include "profile/analysis/operator_rows.hpp"
#include "profile/spans.hpp"

namespace scopeline::detail {
namespace {

std::vector<Run> runs_with_skipped_steps(const Profile& profile) {
    std::vector<Run> runs = runs_of(profile);
    for (const Process& process : profile.processes)
        if (Run& run = runs[process.run]; !process.is_child && run.wall > 0)
            run.wall = std::max(run.wall, std::min(process.length, longest_time - run.start));
    return runs;
}

class Cut {
  public:
    Cut(const Profile& source, const std::vector<SourceAudit>& audits, const RangePlan& plan,
        int64_t end)
        : source_(source),
          audits_(audits),
          plan_(plan),
          categories_(source),
          start_(plan.range.start),
          end_(end),
          skips_steps_(any_in(source.step_series,
                              [](const StepSeries& series) { return series.skipped > 0; })) {}

    Profile make() && {
        copy_description();
        keep_borrowed_launches();
        for (const Event& event : events_to_nest()) add(event);
        while (!stack_.empty()) close();
        measure_threads();
        leave_out_unknown_paths();
        settle_calls_in_pieces();
        note_waiting_calls();
        keep_operator_calls();
        for (const Step& step : source_.steps)
            if (ends_inside(step.start, step.start + step.duration))
                cut_.steps.push_back(
                    {step.number, clipped(step.start), step.duration, step.rank, step.waiting});
        for (const CounterSeries& counter : source_.counters) add(counter);
        return std::move(cut_);
    }

  private:
    // The kernels that an imported slice launched.
    struct Launched {
        std::optional<int64_t> whole;
        int64_t total = 0, self = 0;  // of the launches inside the range
        int64_t borrowed_whole = 0, borrowed_total = 0;
    };

    struct Frame {
        Event event;  // as in the source
        Coverage children{};
        Launched launched{};
    };

    bool overlaps(int64_t start, int64_t end) const {
        return start < end_ && (end > start_ || start >= start_);
    }
    bool ends_inside(int64_t start, int64_t end) const {
        return overlaps(start, end) && end <= end_;
    }
    int64_t clipped(int64_t time) const { return std::clamp(time, start_, end_) - start_; }

    size_t source_for(const Event& event) const {
        return source_of(event.thread, is_queued_work(source_, event));
    }

    void copy_description() {
        cut_.guard = source_.guard;
        cut_.clock = source_.clock;
        cut_.disabled = source_.disabled;
        cut_.for_gpu = source_.for_gpu;
        cut_.paths = source_.paths;
        cut_.threads = source_.threads;
        for (Thread& thread : cut_.threads) thread.launches = {}, thread.borrowed = {};
        cut_.streams = source_.streams;
        cut_.categories = source_.categories;
        cut_.dropped = source_.dropped;
        cut_.dropped.erase("events");
        cut_.warnings = source_.warnings;
        cut_.warnings.insert(cut_.warnings.end(), plan_.warnings.begin(), plan_.warnings.end());
        if (has_figures(source_))
            cut_.warnings.push_back(
                "Counts and other figures have no time stamps, so this time range leaves them "
                "out.");
        if (source_.origin) cut_.origin = std::min(*source_.origin + start_, longest_time);
        for (const Run& run : runs_) {
            cut_.runs.push_back(
                {clipped(run.start), clipped(run.start + run.wall) - clipped(run.start)});
            cut_.wall += cut_.runs.back().wall;
        }
    }

    void keep_borrowed_launches() {
        for (uint32_t at = 0; at < source_.threads.size(); ++at) {
            const Thread& thread = source_.threads[at];
            if (!thread.borrowed.empty()) borrowed_.emplace(at, thread.borrowed);
            for (BorrowedLaunch launch : thread.borrowed) {
                const int64_t time = launch.start + runs_[thread.run].start;
                launch.start = clipped(time) - cut_.runs[thread.run].start;
                if (time >= start_ && time < end_) cut_.threads[at].borrowed.push_back(launch);
            }
        }
    }

    // With the earlier slices of a thread that launched kernels: a call's GPU time is whole too.
    std::vector<Event> events_to_nest() const {
        std::vector<int64_t> earliest(source_.threads.size(), start_);
        for (const Event& event : source_.events)
            if (overlaps(event.start, end_of(event)) &&
                !source_.threads[event.thread].launches.empty())
                earliest[event.thread] = std::min(earliest[event.thread], event.start);
        std::vector<Event> events;
        for (const Event& event : source_.events)
            if (plan_.keeps[source_for(event)] && event.start < end_ &&
                (end_of(event) > earliest[event.thread] || event.start >= earliest[event.thread]))
                events.push_back(event);
        sort_by_stack(events);
        return events;
    }

    // Nesting goes by the whole spans: clipping can make overlapping siblings look nested.
    void add(const Event& event) {
        while (!stack_.empty() &&
               !(on_one_stack(event, stack_.back().event) &&
                 is_inside(event.start, end_of(event), end_of(stack_.back().event))))
            close();
        // Kernels that overlap on a stream are no parent and child.
        if (!stack_.empty() && cut_.paths.parent(event.path) != none)
            stack_.back().children.add(clipped(event.start), clipped(end_of(event)));
        if (!is_queued_work(source_, event)) check_ancestors(event);
        stack_.push_back({event});
        take_launches(event);
    }

    // A scope has no true total or self time if it has no event where its child does, or if its
    // event lasts through steps that a schedule skipped.
    void check_ancestors(const Event& event) {
        const SourceAudit& audit = audits_[source_for(event)];
        if (!audit.lost_events && !skips_steps_) return;
        const uint32_t parent = cut_.paths.parent(event.path);
        const uint32_t around = stack_.empty() ? none : stack_.back().event.path;
        uint32_t unknown = none;
        if (event.track == 0 && around != parent && around != event.path) unknown = parent;
        if (skips_steps_ && audit.paths.at(event.path).spans_unrecorded_time())
            unknown = event.path;
        while (unknown != none && unknown_.insert(pair_key(event.thread, unknown)).second)
            unknown = cut_.paths.parent(unknown);
    }

    void take_launches(const Event& event) {
        const Thread& thread = source_.threads[event.thread];
        if (std::exchange(launching_thread_, event.thread) != event.thread) next_launch_ = 0;
        const int64_t time = event.start - runs_[thread.run].start;
        for (; next_launch_ < thread.launches.size(); ++next_launch_) {
            KernelLaunch launch = thread.launches[next_launch_];
            if (launch.start < time) continue;
            if (launch.start > time || launch.owner >= stack_.size()) return;
            add_time(all_gpu_time_, launch.gpu);
            Launched& launched = stack_[launch.owner].launched;
            launched.whole = launched.whole.value_or(0) + launch.gpu;
            if (event.start < start_) continue;
            launched.total += launch.gpu;
            launched.self += launch.gpu;
            launch.start = clipped(event.start) - cut_.runs[thread.run].start;
            cut_.threads[event.thread].launches.push_back(launch);
        }
    }

    void borrow(const Event& event, Launched& launched) const {
        const auto found = borrowed_.find(event.thread);
        if (found == borrowed_.end()) return;
        const int64_t origin = runs_[source_.threads[event.thread].run].start;
        const auto within = [&](int64_t start, int64_t end) {
            return found->second.within(start - origin, end - origin, cut_.paths.name(event.path));
        };
        launched.borrowed_whole =
            std::max(launched.borrowed_whole, within(event.start, end_of(event)));
        launched.borrowed_total =
            std::max(launched.borrowed_total,
                     within(std::max(event.start, start_), std::min(end_of(event), end_)));
        if (launched.borrowed_whole > 0) launched.whole = launched.whole.value_or(0);
    }

    void close() {
        Frame frame = stack_.back();
        stack_.pop_back();
        Launched& launched = frame.launched;
        borrow(frame.event, launched);
        if (launched.whole && !stack_.empty()) {
            Launched& above = stack_.back().launched;
            above.whole = above.whole.value_or(0) + *launched.whole;
            above.total += launched.total;
            add_time(above.borrowed_whole, launched.borrowed_whole);
            above.borrowed_total += launched.borrowed_total;
        }
        if (launched.whole) add_time(*launched.whole, launched.borrowed_whole);
        launched.total += launched.borrowed_total;
        if (overlaps(frame.event.start, end_of(frame.event))) count(frame);
    }

    void count(const Frame& frame) {
        Event event = frame.event;
        const int64_t whole = whole_duration_of(event), end = clipped(end_of(event));
        event.open = event.open || end_of(event) > end_;
        event.start = clipped(event.start);
        event.duration = end - event.start;
        cut_.events.push_back(event);
        add_time(all_time_, whole);
        add_time(all_time_, frame.launched.whole.value_or(0));

        const uint32_t category = categories_.of(event);
        const auto [at, added] = entries_.try_emplace(
            {pair_key(event.thread, event.path), category}, cut_.entries.size());
        if (added) cut_.entries.push_back({event.path, event.thread, {}, category});
        Measure& measure = cut_.entries[at->second].measure;
        const int64_t self = event.duration - frame.children.covered();
        if (is_queued_work(source_, event)) {
            if (!event.open) measure.gpu.finished.add(whole);
            measure.gpu.total += event.duration;
            measure.gpu.self += self;
            return;
        }
        measure.total += event.duration;
        measure.self += self;
        measure.open += event.open;
        // As for a slice that a trace leaves open, what an open one has launched is measured.
        if (frame.launched.whole) measure.gpu.finished.add(*frame.launched.whole);
        measure.gpu.total += frame.launched.total;
        measure.gpu.self += frame.launched.self;
        if (event.open) return;
        measure.finished.add(whole);
        measure.first_end = std::min(measure.first_end, end);
    }

    int64_t whole_duration_of(const Event& event) const {
        const SourceAudit& audit = audits_[source_for(event)];
        if (event.start != audit.first_start || event.open || skips_steps_) return event.duration;
        return std::min(event.duration + audit.paths.at(event.path).clipped_time(), longest_time);
    }

    void measure_threads() {
        std::vector<Event> events = cut_.events;
        std::sort(events.begin(), events.end(),
                  [](const Event& left, const Event& right) { return left.start < right.start; });
        std::vector<Coverage> tracked(cut_.threads.size());
        for (const Event& event : events)
            if (!is_queued_work(cut_, event)) tracked[event.thread].add(event.start, end_of(event));
        for (uint32_t at = 0; at < tracked.size(); ++at) {
            cut_.threads[at].tracked = tracked[at].covered();
            cut_.threads[at].tracked_is_exact = plan_.keeps[source_of(at, false)] && !skips_steps_;
        }
    }

    void warn_of(const char* text, const std::set<uint32_t>& paths) {
        std::vector<std::string> names;
        for (uint32_t path : paths) names.push_back(cut_.paths.joined(path));
        if (!names.empty()) cut_.warnings.push_back(text + first_few(names) + '.');
    }

    void leave_out_unknown_paths() {
        const auto is_unknown = [&](auto& item) {
            return unknown_.count(pair_key(item.thread, item.path));
        };
        erase_where(cut_.entries, is_unknown);
        erase_where(cut_.events, is_unknown);
        std::set<uint32_t> paths;
        for (uint64_t key : unknown_) {
            paths.insert(uint32_t(key));
            cut_.threads[key >> 32].tracked_is_exact = false;
        }
        warn_of(
            "These scopes last beyond the steps whose events were kept, so they have no row in "
            "this time range: ",
            paths);
    }

    // No event says which piece ends a call, so calls are known only if the range has them all.
    void settle_calls_in_pieces() {
        std::set<uint32_t> paths;
        for (Entry& entry : cut_.entries) {
            const auto& audited = audits_[source_of(entry.thread, false)].paths;
            const auto path = audited.find(entry.path);
            if (path == audited.end() || !path->second.has_pieces()) continue;
            const PathAudit& audit = path->second;
            const bool has_all = entry.measure.finished.calls == audit.durations.size() &&
                                 audit.total - entry.measure.total <= audit.rounding() &&
                                 audit.finished.calls > 0;
            entry.measure.finished = has_all ? audit.finished : Distribution{};
            if (!has_all) paths.insert(entry.path);
        }
        warn_of(
            "These scopes ran in pieces, as a generator does, so this time range has their total "
            "and self times but not their calls: ",
            paths);
    }

    void note_waiting_calls() {
        std::set<uint32_t> paths;
        for (size_t at = 0; at < audits_.size(); ++at)
            for (const auto& [number, path] : audits_[at].paths)
                if (plan_.keeps[at] && path.open > path.open_events && !path.has_pieces())
                    paths.insert(number);
        warn_of(
            "Calls that were still waiting in a task at the end of the recording have no events, "
            "and are not in this time range: ",
            paths);
    }

    // Sizes are maxima over the whole recording, so a range has none.
    void keep_operator_calls() {
        const std::vector<OperatorCall>& calls = source_.details.calls;
        if (calls.empty()) return;
        if (cut_.dropped.erase("operator_calls") > 0 && !has_every_operator_call())
            return cut_.warnings.push_back(
                "Older described calls had left their buffer, so this time range has no shapes.");
        OperatorDetails& details = cut_.details;
        for (OperatorCall call : calls) {
            if (!ends_inside(call.start, call.start + call.duration)) continue;
            if (!plan_.keeps[source_of(call.thread, false)]) continue;
            call.start = clipped(call.start);
            details.calls.push_back(call);
            details.shapes.push_back({call.owner, call.description});
            details.shapes.back().host.add(call.duration);
        }
        if (details.calls.empty()) return;
        details.operators = source_.details.operators;
        details.descriptions = source_.details.descriptions;
        details.shapes = shape_rows(cut_);
    }

    // A process's buffer holds the latest, so it must reach back to the start in each rank.
    bool has_every_operator_call() const {
        std::map<std::pair<uint32_t, uint32_t>, bool> reaches_back;
        for (const OperatorCall& call : source_.details.calls) {
            const Thread& thread = source_.threads[call.thread];
            reaches_back[{thread.run, thread.rank}] |= call.start + call.duration <= start_;
        }
        return std::all_of(reaches_back.begin(), reaches_back.end(),
                           [](const auto& item) { return item.second; });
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
    const std::vector<SourceAudit>& audits_;
    const RangePlan& plan_;
    const EventCategories categories_;
    const std::vector<Run> runs_ = runs_with_skipped_steps(source_);
    const int64_t start_, end_;
    const bool skips_steps_;
    Profile cut_;
    std::vector<Frame> stack_;
    std::map<std::pair<uint64_t, uint32_t>, size_t> entries_;  // by thread, path and category
    std::map<uint32_t, BorrowedTime> borrowed_;                // by thread
    std::set<uint64_t> unknown_;                               // by thread and path
    uint32_t launching_thread_ = none;
    size_t next_launch_ = 0;
    int64_t all_time_ = 0, all_gpu_time_ = 0;
};

}  // namespace

Profile cut_to_range(const Profile& profile, int64_t start, int64_t end) {
    int64_t last = 0;
    for (const Run& run : runs_with_skipped_steps(profile))
        last = std::max(last, run.start + run.wall);
    const Stretch asked{std::min(start, longest_time), std::min(end, last)};
    if (asked.start >= asked.end) return {};
    const std::vector<SourceAudit> audits = audit_events(profile);
    const RangePlan plan = plan_range(profile, audits, asked);
    // The GPU may work on after the recording's end.
    return Cut(profile, audits, plan, plan.range.end == asked.end ? end : plan.range.end).make();
}

}  // namespace scopeline::detail
