// The parts of a session that long runs need: steps, pauses and checkpoints.
#include "profile/text.hpp"
#include "runtime/limits.hpp"
#include "runtime/session.hpp"

namespace scopeline::detail {
namespace {

std::string path_of(const Node& node) {
    const std::string above = node.parent ? path_of(*node.parent) : "";
    if (node.kind == Node::Kind::floor) return above;
    return (above.empty() ? "" : above + '/') + as_text(node.name);
}

void add_open_scopes(Profile& profile, const ThreadLog& log, const Reset& reset,
                     const TimeScale& scale) {
    ReadOptions options{reset, std::nullopt};
    options.histograms = false;
    const ThreadReading reading = read_thread(log, options);
    std::vector<bool> encloses(reading.nodes.size());
    for (size_t at = encloses.size(); at-- > 1;)
        if (encloses[at] || reading.values[at].open > 0)
            encloses[reading.nodes[at]->parent->index] = true;

    size_t added = 0;
    for (size_t at = 0; at < encloses.size(); ++at) {
        const NodeReading& value = reading.values[at];
        if (value.open == 0 || (encloses[at] && added >= limits::open_scopes / 8)) continue;
        if (profile.open_scopes.size() == limits::open_scopes) return;
        profile.open_scopes.push_back(
            {0, as_text(log.name), path_of(*reading.nodes[at]), value.open,
             scale.duration(ticks_between(value.sum, value.total)), !encloses[at]});
        ++added;
    }
}

}  // namespace

void Session::end_step(const Recorders& logs, const Reset& reset, std::optional<uint64_t> samples,
                       Ticks time) {
    if (paused_) return steps.skip();
    steps.record(logs, reset, time, time_scale(), samples);
    ended_threads_.end_step(true);
}

void Session::begin_step(const Recorders& logs, const Reset& reset, uint64_t next, Ticks time) {
    steps.begin_late(logs, reset, time, next);
    ended_threads_.end_step(false);
}

void Session::pause(const Recorders& logs, const Reset& reset, Ticks time) {
    paused_ = true;
    gpu->pause();
    if (time == start_ && steps.number == 0) return baselines_.clear();
    recorded_ += ticks_between(start_, time);
    const TimeScale scale = time_scale();
    for (const auto& log : logs) {
        ThreadReading reading = read_thread(*log, {reset, time});
        subtract_baseline(*log, reading);
        ended_threads_.add_period(*log, std::move(reading), scale);
    }
    ended_threads_.trim_events(steps.slowest(scale));
    baselines_.clear();
}

void Session::resume(Ticks time) {
    paused_ = false;
    start_ = time;
    baselines_.clear();  // in case the pause ran out of memory
    steps.begin_period(time);
    gpu->resume(time);
}

void Session::resume_as_window(const Reset& reset) {
    resume(now());
    take_baselines(reset);
}

void Session::describe(Profile& profile, const TimeScale& scale, Ticks end) const {
    profile.wall = scale.duration(recorded_ + (paused_ ? 0 : ticks_between(start_, end)));
    steps.add_to(profile, scale, process.rank);
    if (profile.step_series.empty())
        for (Entry& entry : profile.entries) entry.measure.outside_steps = 0;
    if (recorded_ > 0) keep_latest_events(profile, steps.slowest(scale), {options.events});
    if (paused_ && recorded_ == 0 && !options.schedule.records(steps.number))
        profile.warnings.push_back(
            "The schedule has recorded no step: it skips " + format_count(options.schedule.skip) +
            ", and step() was called " + format_count(steps.number) + " times.");

    Process& own = profile.processes.emplace_back(process);
    own.length = scale.position(end);
    date_process(own, clock_kind() == ClockKind::manual ? own.length : scale.position(now()));
    if (!options.output) return;
    own.family = options.output->family->settings().id;
    own.interval = options.output->family->settings().interval;
    own.is_child = options.output->role == Output::Role::child;
    if (const char* warning = options.output->warning()) profile.warnings.emplace_back(warning);
}

Profile Session::checkpoint(const Recorders& logs, const Reset& reset,
                            const EventBudget& budget) const {
    HostProfile host = collect(logs, reset, std::nullopt, false, budget.for_each_thread);
    for (const auto& log : logs) add_open_scopes(host.profile, *log, reset, host.scale);
    return complete(std::move(host), false);
}

}  // namespace scopeline::detail
