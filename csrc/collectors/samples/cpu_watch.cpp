#include "collectors/samples/cpu_watch.hpp"

#include <utility>

namespace scopeline::detail {

std::vector<CpuReading> CpuWatch::read(int64_t time, int thread) {
    constexpr int64_t pause = 50'000'000, longest_census_pause = 1'000'000'000;
    std::vector<CpuReading> readings;
    if (time < due_) return readings;
    if (std::exchange(due_, time + pause) == 0) quota_ = CpuQuota::find();
    if (std::exchange(thread_, thread) != thread) totals_.erase("run_delay_ns");

    const auto add_growth = [&](const char* name, std::optional<int64_t> total) {
        if (!total) return;
        const auto [last, is_first] = totals_.try_emplace(name, *total);
        if (!is_first) readings.push_back({name, *total - std::exchange(last->second, *total)});
    };
    if (const auto times = scheduler_times(thread)) add_growth("run_delay_ns", times->delayed);
    add_growth("process_cpu_ns", process_cpu_time());
    if (quota_) {
        add_growth("throttled_ns", quota_->throttled_time());
        readings.push_back({"quota_cores", int64_t(quota_->cores * 1e6 + 0.5), true, 1e6});
    }
    if (const auto cores = allowed_cores(thread)) readings.push_back({"cores", *cores, true});

    // It opens a file for each thread, so it is often only while the recording is young.
    if (time >= census_due_) {
        if (const auto busy = count_busy_threads(time))
            readings.push_back({"busy_threads", *busy, true});
        census_due_ = time + census_pause_;
        census_pause_ = std::min(census_pause_ * 5 / 4, longest_census_pause);
    }
    return readings;
}

std::optional<int64_t> CpuWatch::count_busy_threads(int64_t time) {
    const int64_t interval = time - std::exchange(census_time_, time);
    const std::map<int, int64_t> before = std::exchange(demands_, {});
    int64_t busy = 0;
    for (int thread : own_thread_ids()) {
        const auto times = scheduler_times(thread);
        if (!times) continue;
        const int64_t demand = demands_[thread] = times->running + times->delayed;
        const auto known = before.find(thread);
        const int64_t since = demand - (known == before.end() ? 0 : known->second);
        busy += thread != own_thread_id() && since > interval / 3;
    }
    return before.empty() ? std::nullopt : std::optional(busy);
}

}  // namespace scopeline::detail
