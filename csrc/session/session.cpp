#include "session/session.hpp"

#include "base/error_boundary.hpp"
#include "base/text.hpp"
#include "checkpoint/unfollowed_children.hpp"
#include "session/scope_cost.hpp"

namespace scopeline::detail {
namespace {

constexpr double slow_clock_nanoseconds = 500;

bool is_own(const ThreadLog& log) { return &log == scopeline_private_thread; }

}  // namespace

void Session::restart(Ticks time) {
    replace_window(time);
    forget_figures(time);
    gpu->restart(time);
}

std::shared_ptr<Window> Session::replace_window(Ticks time) {
    shortages_at_window_ = shortages;
    return std::exchange(window_, paused_ ? nullptr : std::make_shared<Window>(time));
}

Profile Session::end_and_restart(const Recorders& logs, const Window* ended, Ticks time) {
    const std::shared_ptr<GpuTable> on_gpu = gpu->take(time);
    if (paused_) gpu->pause();
    const std::shared_ptr<OperatorTable> described = operators ? operators->take() : nullptr;
    std::vector<ThreadReading> readings;
    for (size_t at = 0; ended && at < logs.size(); ++at)
        readings.push_back(read(*logs[at], *ended, {time, false, window_.get()}));
    Profile profile =
        complete(build(logs, std::move(readings), time, SIZE_MAX), *on_gpu, described.get(), true);
    forget_figures(time);
    return profile;
}

void Session::release_memory() {
    window_ = nullptr;
    forget_figures(start_);
    gpu->restart(start_);
    if (operators) operators->take();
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
    ThreadReading reading = read(log, *window_, {time, true});
    window_->handovers.erase(log.serial);
    {
        const std::lock_guard lock(registry().mutex);
        window_->baselines.erase(log.serial);
    }
    const TimeScale scale = time_scale();
    if (!goes_on) return ended_threads_.add_thread(log, reading, scale, true);
    ended_threads_.add_period(log, std::move(reading), scale);
    ended_threads_.trim_events(steps.slowest(scale));
}

HostProfile Session::collect(const Recorders& logs, std::optional<Ticks> end, bool frozen,
                             size_t most_events) const {
    // Running threads are read first, so that none has more time than the wall.
    std::vector<ThreadReading> readings(window_ ? logs.size() : 0);
    for (size_t at = 0; at < readings.size(); ++at)
        if (!is_own(*logs[at]))
            readings[at] = read(*logs[at], *window_, {frozen ? end : std::nullopt});
    if (!end) end = now();
    for (size_t at = 0; at < readings.size(); ++at)
        if (is_own(*logs[at])) readings[at] = read(*logs[at], *window_, {end});
    return build(logs, std::move(readings), *end, most_events);
}

HostProfile Session::build(const Recorders& logs, std::vector<ThreadReading> readings, Ticks end,
                           size_t most_events) const {
    const TimeScale scale = time_scale();
    ProfileBuilder builder = ended_threads_;
    builder.keep_at_most(most_events);
    for (size_t at = 0; at < readings.size(); ++at)
        builder.add_thread(*logs[at], std::exchange(readings[at], {}), scale, false);

    std::vector<uint64_t> serials;
    Profile profile = std::move(builder).finish(serials);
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
    return {std::move(profile), std::move(serials), scale};
}

Profile Session::complete(HostProfile host, const GpuTable& on_gpu, const OperatorTable* described,
                          bool final) const {
    Profile& profile = host.profile;
    GpuTimesByShape by_shape;
    if (!on_gpu.is_empty()) by_shape = on_gpu.add_to(profile, host.serials, host.scale, final);
    if (described) described->add_to(profile, host.serials, host.scale, by_shape);
    explain_loss(profile, Loss::gpu_unavailable, cuda::reason_for(cuda::Skip::unavailable));
    explain_loss(profile, Loss::gpu_error, cuda::reason_for(cuda::Skip::error));
    warn_of_unfollowed(profile, unfollowed);
    drop_earlier_scopes(profile);
    for (Thread& thread : profile.threads) {
        thread.rank = process.rank;
        if (profile.processes.front().is_child)
            thread.process = "pid " + std::to_string(process.pid);
    }
    return std::move(profile);
}

ThreadReading Session::read(const ThreadLog& log, const Window& window,
                            const ReadOptions& how) const {
    ThreadReading reading = read_thread(log, window, how);
    steps.annotate(log, reading);
    for (size_t at = 0; foreground_start && at < reading.values.size(); ++at) {
        WindowReading& value = reading.values[at];
        // The calls of a waiting task have no start of their own.
        const Ticks since = value.open_at_start_since;
        const bool is_older =
            *foreground_start == reading.start || (since && !is_before(*foreground_start, since));
        value.predates =
            value.open_at_start > 0 && is_older && value.calls + value.open <= value.open_at_start;
    }
    return reading;
}

}  // namespace scopeline::detail
