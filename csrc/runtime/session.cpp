#include "runtime/session.hpp"

#include "profile/text.hpp"
#include "runtime/cost.hpp"
#include "runtime/harmless.hpp"

namespace scopeline::detail {
namespace {

constexpr double slow_clock_nanoseconds = 500;

bool is_own(const ThreadLog& log) { return &log == scopeline_private_thread; }

}  // namespace

void Session::restart(Ticks time) {
    origin_ = start_ = time;
    recorded_ = 0;
    forks = 0;
    earlier_shortages_ = shortages;
    baselines_.clear();
    // The rest can run out of memory.
    steps.restart(time);
    ended_threads_ = ProfileBuilder(options.events);
    gpu->restart(time);
    if (paused_) gpu->pause();
    if (operators) operators->restart(time);
}

void Session::restart_as_window(const Reset& reset) {
    restart(now());
    if (!paused_) take_baselines(reset);
}

void Session::take_baselines(const Reset& reset) {
    baseline_time_ = start_;
    for (const auto& log : registry().joined()) {
        const auto time = is_own(*log) ? std::optional(start_) : std::nullopt;
        baselines_[log->serial] = read_thread(*log, {reset, time, true});
    }
}

void Session::add_ended_thread(const ThreadLog& log, ThreadReading reading) {
    if (paused_) return;
    subtract_baseline(log, reading);
    baselines_.erase(log.serial);
    ended_threads_.add_thread(log, reading, time_scale(), true);
}

HostProfile Session::collect(const Recorders& logs, const Reset& reset, std::optional<Ticks> end,
                             bool frozen, size_t most_events) const {
    // Running threads are read first, so that none has more time than the wall.
    std::vector<ThreadReading> readings(paused_ ? 0 : logs.size());
    for (size_t at = 0; at < readings.size(); ++at)
        if (!is_own(*logs[at]))
            readings[at] = read_thread(*logs[at], {reset, frozen ? end : std::nullopt});
    if (!end) end = now();

    const TimeScale scale = time_scale();
    ProfileBuilder builder = ended_threads_;
    builder.keep_at_most(most_events);
    for (size_t at = 0; at < readings.size(); ++at) {
        ThreadReading reading =
            is_own(*logs[at]) ? read_thread(*logs[at], {reset, end}) : std::move(readings[at]);
        subtract_baseline(*logs[at], reading);
        builder.add_thread(*logs[at], reading, scale, false);
    }

    std::vector<uint64_t> serials;
    Profile profile = std::move(builder).finish(serials);
    profile.for_gpu = options.gpu;
    profile.guard = guard;
    profile.clock = clock_name();
    describe(profile, scale, *end);
    count_loss(profile, Loss::forks, forks);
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

Profile Session::complete(HostProfile host, bool final) const {
    Profile& profile = host.profile;
    GpuTimesByShape by_shape;
    if (!gpu->is_empty()) by_shape = gpu->add_to(profile, host.serials, host.scale, final);
    if (operators) operators->add_to(profile, host.serials, host.scale, by_shape);
    explain_loss(profile, Loss::gpu_unavailable, cuda::reason_for(cuda::Skip::unavailable));
    explain_loss(profile, Loss::gpu_error, cuda::reason_for(cuda::Skip::error));
    drop_earlier_scopes(profile);
    for (Thread& thread : profile.threads) {
        thread.rank = process.rank;
        if (profile.processes.front().is_child)
            thread.process = "pid " + std::to_string(process.pid);
    }
    return std::move(profile);
}

void Session::subtract_baseline(const ThreadLog& log, ThreadReading& reading) const {
    steps.annotate(log, reading);
    const auto baseline = baselines_.find(log.serial);
    if (baseline == baselines_.end()) return;
    subtract(reading, baseline->second, start_);
    for (size_t at = 0; foreground_start && at < baseline->second.values.size(); ++at) {
        const NodeReading& then = baseline->second.values[at];
        NodeReading& value = reading.values[at];
        // The calls of a waiting task have no start of their own.
        const bool is_older = *foreground_start == baseline_time_ ||
                              (then.open_since && !is_before(*foreground_start, then.open_since));
        value.predates = then.open > 0 && is_older && value.calls + value.open <= then.open;
    }
}

}  // namespace scopeline::detail
