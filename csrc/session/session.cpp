#include "session/session.hpp"

#include "base/error_boundary.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "session/scope_cost.hpp"

namespace scopeline::detail {
namespace {

constexpr double slow_clock_nanoseconds = 500;
constexpr uint64_t most_warm_up_steps = 3;

bool is_own(const ThreadLog& log) { return &log == scopeline_private_thread; }

std::string path_of(const Node& node, bool is_automatic) {
    const auto joined = [&](std::string above, std::string_view name, bool is_hidden) {
        if (is_hidden && !is_automatic) return above;
        return (above.empty() ? "" : above + '/') + as_text(name);
    };
    if (node.is_link)
        return along(node.trail, std::string(), [&](std::string above, const Trail& one) {
            return joined(std::move(above), one.name, one.is_automatic);
        });
    const std::string above = node.parent ? path_of(*node.parent, is_automatic) : "";
    return node.kind == Node::Kind::floor ? above : joined(above, node.name, node.is_automatic());
}

void add_open_scopes(Profile& profile, const ThreadLog& log, const TimeScale& scale,
                     bool is_automatic, bool is_main) {
    ThreadSnapshot snapshot = read_open_calls(log);
    for (size_t at = 0; !is_automatic && at < snapshot.nodes.size(); ++at)
        if (snapshot.nodes[at]->is_automatic()) snapshot.values[at].open = 0;
    std::vector<bool> encloses(snapshot.nodes.size());
    for (size_t at = encloses.size(); at-- > 1;)
        if (encloses[at] || snapshot.values[at].open > 0) encloses[snapshot.parent_of(at)] = true;

    size_t added = 0;
    for (size_t at = 0; at < encloses.size(); ++at) {
        const NodeSnapshot& value = snapshot.values[at];
        if (value.open == 0 || (encloses[at] && added >= limits::open_scopes / 8)) continue;
        if (profile.open_scopes.size() == limits::open_scopes) return;
        profile.open_scopes.push_back(
            {0, as_text(log.name), path_of(*snapshot.nodes[at], is_automatic), value.open,
             scale.duration(ticks_between(value.sum, value.total)), !encloses[at], is_main});
        ++added;
    }
}

// 0 if its buffer shows none.
Ticks end_of_latest_work(const ThreadLog& log) {
    constexpr uint64_t looked_at = 256;
    std::vector<uint32_t> collections;
    const uint64_t end = log.ring.written.acquire();
    for (const Node* node = log.tree.newest(); node; node = node->older)
        if (node->category == collection_category) collections.push_back(node->index);
    Ticks latest = 0;
    for (const SpanCopy& span : log.events.copy(end - std::min(end, looked_at), end))
        if (std::count(collections.begin(), collections.end(), span.node) == 0) latest = span.end;
    return latest;
}

// As a launcher or a helper has. With rows, it would count as one of the job's processes.
bool has_only_slight_collections(const Profile& profile) {
    constexpr int64_t least_nanoseconds = 20'000'000, parts_of_wall = 20;
    int64_t time = 0;
    for (const Entry& entry : profile.entries) {
        if (entry.category == none || profile.categories[entry.category] != collection_category)
            return false;
        time += entry.measure.total;
    }
    return profile.step_series.empty() &&
           time < std::max(least_nanoseconds, profile.wall / parts_of_wall);
}

// Collectors cannot know beforehand what a guard will hide.
void mark_figures_of_hidden_scopes(Profile& profile) {
    std::vector<bool> is_timed(profile.paths.size());
    for (const Entry& entry : profile.entries)
        if (entry.measure.total > 0 || entry.measure.finished.calls > 0 || entry.measure.open > 0)
            for (uint32_t path = entry.path; path != none; path = profile.paths.parent(path))
                is_timed[path] = true;
    for (Entry& entry : profile.entries) entry.predates = entry.predates || !is_timed[entry.path];
}

Collectors collectors_for(const Options& options) {
    Collectors all;
    RegisterCollector::for_each([&](auto make) {
        if (auto collector = make(options)) all.push_back(std::move(collector));
    });
    return all;
}

void warn_of_unfollowed(Profile& profile, const std::map<int, std::string>& children) {
    constexpr size_t most_named = 8;
    std::string list;
    size_t count = 0;
    for (const auto& [pid, name] : children) {
        if (++count > most_named) break;
        list += "pid " + std::to_string(pid) + " (" + as_text(name) + "), ";
    }
    count_loss(profile, Loss::unfollowed, children.size());
    explain_loss(profile, Loss::unfollowed,
                 list + (count > most_named ? "..., " : "") +
                     "started too early. Import scopeline before a pool is forked, and start the "
                     "profiler before one is spawned");
}

}  // namespace

Session::Session(uint64_t session_number, const Options& session_options,
                 std::shared_ptr<Output> given)
    : number(session_number),
      options(session_options),
      output(std::move(given)),
      collectors(collectors_for(options)),
      ended_threads_(options.events) {
    steps.are_automatic = options.automatic;
    steps.has_ranks = process.rank != none;
}

bool Session::identify_again() {
    const std::string before = std::exchange(process, identify_process()).place();
    steps.has_ranks = process.rank != none;
    return steps.has_ranks && process.place() != before;
}

void Session::become_guards(std::string name, std::vector<uint64_t> open_guards) {
    guard = std::move(name);
    view_ = {number, std::make_shared<std::vector<uint64_t>>(std::move(open_guards))};
    for (const auto& collector : collectors) collector->view = view_;
}

void Session::begin(Ticks time) {
    replace_window(time);
    forget_figures(time);
    for (const auto& collector : collectors) collector->start(time);
}

std::shared_ptr<Window> Session::replace_window(Ticks time) {
    shortages_at_window_ = shortages;
    return std::exchange(window_, paused_ ? nullptr : std::make_shared<Window>(time, view_));
}

Session::Ended Session::begin_reset(Ticks time) {
    Collectors ended;
    for (const auto& collector : collectors) {
        ended.push_back(collector->reset(time));
        if (paused_) collector->pause();
    }
    return {replace_window(time), std::move(ended)};
}

Profile Session::finish_reset(const Recorders& logs, Ended ended, Ticks time) {
    std::vector<ThreadSnapshot> snapshots;
    for (size_t at = 0; ended.window && at < logs.size(); ++at)
        snapshots.push_back(read(*logs[at], *ended.window, {time, false, window_.get()}));
    Snapshot whole = build(logs, std::move(snapshots), time, SIZE_MAX);
    whole.is_final = true;
    whole.collectors = std::move(ended.collectors);
    Profile profile = complete(std::move(whole));
    forget_figures(time);
    return profile;
}

void Session::release_memory() {
    window_ = nullptr;
    forget_figures(start_);
    for (const auto& collector : collectors) collector->reset(start_);
}

void Session::forget_figures(Ticks time) {
    origin_ = start_ = time;
    recorded_ = 0;
    losses = {};
    unfollowed.clear();
    earlier_shortages_ = shortages_at_window_;
    // The rest can run out of memory.
    steps.restart(time);
    ended_threads_ = ProfileBuilder(options.events);
}

void Session::add_ended_log(const ThreadLog& log, Ticks time, bool goes_on) {
    if (!window_) return;
    ThreadSnapshot snapshot = read(log, *window_, {time, true});
    window_->handovers.erase(log.serial);
    {
        const std::lock_guard lock(registry().mutex);
        window_->baselines.erase(log.serial);
    }
    const TimeScale scale = time_scale();
    if (!goes_on) return ended_threads_.add_thread(log, snapshot, scale, true);
    for (NodeInWindow& value : snapshot.values) value.open_since = 0;  // its event is yet to come
    ended_threads_.add_period(log, std::move(snapshot), scale);
    ended_threads_.trim_events(steps.slowest(scale));
}

Snapshot Session::collect(const Recorders& logs, std::optional<Ticks> end, bool frozen,
                          size_t most_events) const {
    // Running threads are read first, so that none has more time than the wall.
    std::vector<ThreadSnapshot> snapshots(window_ ? logs.size() : 0);
    for (size_t at = 0; at < snapshots.size(); ++at)
        if (!is_own(*logs[at]))
            snapshots[at] = read(*logs[at], *window_, {frozen ? end : std::nullopt});
    if (!end) end = now();
    for (size_t at = 0; at < snapshots.size(); ++at)
        if (is_own(*logs[at])) snapshots[at] = read(*logs[at], *window_, {end});
    return build(logs, std::move(snapshots), *end, most_events);
}

Snapshot Session::build(const Recorders& logs, std::vector<ThreadSnapshot> snapshots, Ticks end,
                        size_t most_events) const {
    const TimeScale scale = time_scale();
    ProfileBuilder builder = ended_threads_;
    builder.keep_at_most(most_events);
    for (size_t at = 0; at < snapshots.size(); ++at)
        builder.add_thread(*logs[at], std::exchange(snapshots[at], {}), scale, false);

    std::vector<uint64_t> serials;
    Profile profile = std::move(builder).finish(serials);
    for (size_t at = 0; at < serials.size(); ++at)
        profile.threads[at].is_stepping = serials[at] == steps.thread();
    profile.for_gpu = options.gpu;
    profile.guard = guard;
    profile.clock = clock_name();
    describe(profile, scale, end);
    for (size_t loss = 0; loss < loss_kinds; ++loss) count_loss(profile, Loss(loss), losses[loss]);
    if (shortages != earlier_shortages_)
        profile.warnings.push_back(
            "The process ran out of memory while recording, so calls may be missing or misplaced.");
    const double reading_cost = clock_reading_cost() * scale.nanoseconds_per_tick;
    if (reading_cost > slow_clock_nanoseconds)
        profile.warnings.push_back("The clock (" + profile.clock + ") is slow: a reading takes " +
                                   format_duration(reading_cost) +
                                   ", so short scopes look longer than they are.");
    return {std::move(profile), std::move(serials), scale, false, collectors};
}

Profile Session::complete(Snapshot whole) const {
    Profile& profile = whole.profile;
    for (const auto& collector : whole.collectors) collector->add_to(whole);
    for (const auto& collector : whole.collectors) collector->revise(whole);
    warn_of_unfollowed(profile, unfollowed);
    if (!options.automatic || has_only_slight_collections(profile)) drop_automatic_scopes(profile);
    if (has_met_other_guards) mark_figures_of_hidden_scopes(profile);
    drop_earlier_scopes(profile, around_guard);
    const auto place = [&](Thread& thread) {
        thread.rank = process.rank;
        if (profile.processes.front().is_child)
            thread.process = "pid " + std::to_string(process.pid);
    };
    for (Thread& thread : profile.threads) place(thread);
    for (SampledThread& sampled : profile.samples) place(sampled.thread);
    return std::move(profile);
}

ThreadSnapshot Session::read(const ThreadLog& log, const Window& window,
                             const ReadOptions& how) const {
    ThreadSnapshot snapshot = read_thread(log, window, how);
    steps.annotate(log, snapshot);
    if (guard) hide_from_guard(snapshot, view_, has_met_other_guards);
    for (size_t at = 0; foreground_start && at < snapshot.values.size(); ++at) {
        NodeInWindow& value = snapshot.values[at];
        // The calls of a waiting task have no start of their own.
        const Ticks since = value.open_at_start_since;
        const bool is_older =
            *foreground_start == snapshot.start || (since && !is_before(*foreground_start, since));
        value.predates =
            value.open_at_start > 0 && is_older && value.calls + value.open <= value.open_at_start;
    }
    return snapshot;
}

void Session::end_step(const Recorders& logs, const StepReport& report, Ticks time) {
    if (paused_) return steps.skip(time);
    const SlowStep step = steps.record(logs, *window_, time, time_scale(), report);
    ended_threads_.end_step(true);
    const EndedStep ended{true, step, steps.series().slowest, &report};
    for (const auto& collector : collectors) collector->end_step(ended);
}

void Session::begin_step(const Recorders& logs, uint64_t next, Ticks time) {
    steps.begin_late(logs, window_.get(), time, next);
    ended_threads_.end_step(false);
    for (const auto& collector : collectors) collector->end_step({false, {}, {}});
}

void Session::follow(const Recorders& logs, StepEvent event, const StepReport& report, Ticks time) {
    if (event == StepEvent::restart) return forget_steps(start_);
    if (event == StepEvent::begin) {
        if (!std::exchange(steps.is_warm, true) && !paused_) begin_step(logs, steps.number, time);
        return;
    }
    steps.is_warm = steps.is_warm || steps.number >= (report.has_compiled ? most_warm_up_steps : 1);
    if (steps.is_warm || paused_) return end_step(logs, report, time);
    steps.count_warm_up();
    begin_step(logs, steps.number + 1, time);
}

void Session::forget_steps(Ticks start) {
    steps.forget(start);
    ended_threads_.forget_steps();
    for (const auto& collector : collectors) collector->forget_steps();
}

void Session::leave_steps_to_program(const Recorders& logs, Ticks time) {
    if (!std::exchange(steps.are_automatic, false)) return;
    // Automatic steps may have driven the schedule on.
    if (options.schedule.records(0)) {
        if (paused_ && !options.schedule.records_all()) resume(time);
        return forget_steps(start_ - recorded_);
    }
    if (!paused_) pause(logs, time);
    recorded_ = 0;
    ended_threads_ = ProfileBuilder(options.events);
    forget_steps(time);
}

void Session::pause(const Recorders& logs, Ticks time) {
    paused_ = true;
    const std::shared_ptr<Window> ended = replace_window(time);
    for (const auto& collector : collectors) collector->pause();
    if (time == start_ && steps.number == 0) return;
    recorded_ += ticks_between(start_, time);
    const TimeScale scale = time_scale();
    for (const auto& log : logs) ended_threads_.add_period(*log, read(*log, *ended, {time}), scale);
    ended_threads_.trim_events(steps.slowest(scale));
}

void Session::resume(Ticks time) {
    window_ = std::make_shared<Window>(time);
    paused_ = false;
    start_ = time;
    steps.begin_period(time);
    for (const auto& collector : collectors) collector->resume(time);
}

void Session::describe(Profile& profile, const TimeScale& scale, Ticks end) const {
    profile.wall = scale.duration(recorded_ + (paused_ ? 0 : ticks_between(start_, end)));
    steps.add_to(profile, scale, process.rank);
    if (profile.step_series.empty())
        for (Entry& entry : profile.entries) entry.measure.outside_steps = 0;
    if (ended_threads_.has_periods())
        keep_latest_events(profile, steps.slowest(scale), {options.events});
    if (paused_ && recorded_ == 0 && !options.schedule.records(steps.number))
        profile.warnings.push_back(
            "The schedule has recorded no step: it skips " + format_count(options.schedule.skip) +
            ", and step() was called " + format_count(steps.number) + " times.");

    Process& own = profile.processes.emplace_back(process);
    own.length = scale.position(end);
    date_process(own, clock_kind() == ClockKind::manual ? own.length : scale.position(now()));
    if (output) output->describe(profile);
}

Profile Session::checkpoint(const Recorders& logs, const EventBudget& budget) const {
    Snapshot whole = collect(logs, std::nullopt, false, budget.for_each_thread);
    whole.is_checkpoint = true;
    Ticks progress = steps.start();
    for (const auto& log : logs) {
        const bool is_main =
            steps.thread() ? log->thread == steps.thread() : log->system_id == int(process.pid);
        add_open_scopes(whole.profile, *log, whole.scale, options.automatic, is_main);
        if (is_main) progress = std::max(progress, end_of_latest_work(*log));
    }
    const Ticks time = now();
    whole.profile.processes.front().idle = whole.scale.duration(ticks_between(progress, time));
    if (steps.number > 0) {
        whole.standing().last_step = steps.number - 1;
        whole.standing().has_automatic_steps = steps.are_automatic;
        whole.standing().since_step = whole.scale.duration(ticks_between(steps.start(), time));
    }
    return complete(std::move(whole));
}

}  // namespace scopeline::detail
