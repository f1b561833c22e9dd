#include "runtime/session.hpp"

#include "profile/text.hpp"
#include "runtime/cost.hpp"

namespace scopeline::detail {
namespace {

constexpr double slow_clock_nanoseconds = 500;

bool is_own(const ThreadLog& log) { return &log == scopeline_private_thread; }

}  // namespace

void Session::restart(Ticks time) {
    start_ = time;
    gpu->restart(time);
    if (operators) operators->restart(time);
    baselines_.clear();
    ended_threads_ = ProfileBuilder(options.events);
    forks = 0;
    lost_a_thread = false;
}

void Session::restart_as_window(const Reset& reset) {
    restart(now());
    for (const auto& log : registry().joined()) {
        const auto time = is_own(*log) ? std::optional(start_) : std::nullopt;
        baselines_[log->serial] = read_thread(*log, {reset, time, true});
    }
}

void Session::add_ended_thread(const ThreadLog& log, ThreadReading reading) {
    subtract_baseline(log, reading);
    baselines_.erase(log.serial);
    ended_threads_.add_thread(log, reading, {start_, anchor_.nanoseconds_per_tick()}, true);
}

HostProfile Session::collect(const Recorders& logs, const Reset& reset, std::optional<Ticks> end,
                             bool frozen) const {
    // Running threads are read first, so that none has more time than the wall.
    std::vector<ThreadReading> readings(logs.size());
    for (size_t at = 0; at < logs.size(); ++at)
        if (!is_own(*logs[at]))
            readings[at] = read_thread(*logs[at], {reset, frozen ? end : std::nullopt});
    if (!end) end = now();

    const TimeScale scale{start_, anchor_.nanoseconds_per_tick()};
    ProfileBuilder builder = ended_threads_;
    for (size_t at = 0; at < logs.size(); ++at) {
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
    profile.wall = scale.position(*end);
    count_loss(profile, Loss::forks, forks);
    if (lost_a_thread)
        profile.warnings.push_back("A thread ended with too little memory left to keep its rows.");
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
    return std::move(profile);
}

void Session::subtract_baseline(const ThreadLog& log, ThreadReading& reading) const {
    if (const auto baseline = baselines_.find(log.serial); baseline != baselines_.end())
        subtract(reading, baseline->second, start_);
}

}  // namespace scopeline::detail
