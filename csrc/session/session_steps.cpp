// The parts of a session that long runs need: steps, pauses and checkpoints.
#include "base/limits.hpp"
#include "base/text.hpp"
#include "session/session.hpp"

namespace scopeline::detail {
namespace {

std::string path_of(const Node& node) {
    const std::string above = node.parent ? path_of(*node.parent) : "";
    if (node.kind == Node::Kind::floor) return above;
    return (above.empty() ? "" : above + '/') + as_text(node.name);
}

void add_open_scopes(Profile& profile, const ThreadLog& log, const TimeScale& scale) {
    const ThreadReading reading = read_open_calls(log);
    std::vector<bool> encloses(reading.nodes.size());
    for (size_t at = encloses.size(); at-- > 1;)
        if (encloses[at] || reading.values[at].open > 0) encloses[reading.parent_of(at)] = true;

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

void Session::end_step(const Recorders& logs, std::optional<uint64_t> samples, Ticks time) {
    if (paused_) return steps.skip();
    steps.record(logs, time, time_scale(), samples);
    ended_threads_.end_step(true);
}

void Session::begin_step(const Recorders& logs, uint64_t next, Ticks time) {
    steps.begin_late(logs, time, next);
    ended_threads_.end_step(false);
}

void Session::pause(const Recorders& logs, Ticks time) {
    paused_ = true;
    const std::shared_ptr<Window> ended = replace_window(time);
    gpu->pause();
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
    gpu->resume(time);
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
    if (!options.output) return;
    own.family = options.output->family->settings().id;
    own.interval = options.output->family->settings().interval;
    own.is_child = options.output->role == Output::Role::child;
    if (const char* warning = options.output->warning()) profile.warnings.emplace_back(warning);
}

Profile Session::checkpoint(const Recorders& logs, const EventBudget& budget) const {
    HostProfile host = collect(logs, std::nullopt, false, budget.for_each_thread);
    for (const auto& log : logs) add_open_scopes(host.profile, *log, host.scale);
    return complete(std::move(host), false);
}

}  // namespace scopeline::detail
