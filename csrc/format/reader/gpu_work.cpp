#include "format/reader/gpu_work.hpp"

#include "profile/analysis/collective_names.hpp"
#include "profile/analysis/launchers.hpp"
#include "profile/spans.hpp"

namespace scopeline::detail {

GpuWork::GpuWork(std::vector<Part>& parts, const Meanings& meanings, int64_t first, int64_t last)
    : parts_(parts),
      meanings_(meanings),
      first_(first),
      last_(last),
      callers_(parts.size(), none),
      runs_backward_(parts.size()) {
    gather_kernels();
    match_launches();
    if (!launches_.empty()) find_callers();
}

void GpuWork::gather_kernels() {
    std::vector<std::optional<bool>> communicates(meanings_.names.size());
    for (uint32_t at = 0; at < parts_.size(); ++at) {
        const Part& part = parts_[at];
        if (!part.gpu) continue;
        std::vector<DeviceSpan>& device = devices_[{part.rank, *part.gpu}];
        for (const Slice& slice : part.slices) {
            const uint32_t name = meaning_of(slice).name;
            if (!communicates[name]) communicates[name] = is_communication(meanings_.names[name]);
            if (slice.link != 0 && !part.row->is_async)
                kernels_.push_back(
                    {pair_key(part.rank, slice.link), name, uint32_t(device.size()), &device});
            device.push_back({slice.start, std::min(slice.end, last_), at, *communicates[name]});
        }
    }
    std::stable_sort(kernels_.begin(), kernels_.end(),
                     [](const Kernel& left, const Kernel& right) { return left.key < right.key; });
}

// Only the first call with a correlation gets its kernels.
void GpuWork::match_launches() {
    durations_.resize(kernels_.size());
    int64_t all_time = 0;
    for (uint32_t at = 0; at < parts_.size(); ++at) {
        if (parts_[at].gpu || parts_[at].row->is_async) continue;
        for (Slice& slice : parts_[at].slices) {
            if (slice.link == 0) continue;
            const uint64_t key = pair_key(parts_[at].rank, std::exchange(slice.link, none));
            const auto is_before = [&](const Kernel& kernel) { return kernel.key < key; };
            const auto first =
                uint32_t(std::partition_point(kernels_.begin(), kernels_.end(), is_before) -
                         kernels_.begin());
            Launch launch{at, first, first, slice.start, 0};
            for (uint32_t& next = launch.end_kernel;
                 next < kernels_.size() && kernels_[next].key == key; ++next) {
                DeviceSpan& span = (*kernels_[next].device)[kernels_[next].span];
                if (span.lane != none) break;
                span.lane = at, span.launched = slice.start;
                add_time(all_time, durations_[next] = span.end - span.start);
                launch.time += durations_[next];
            }
            if (launch.end_kernel == first) continue;
            launches_.push_back(launch);
            slice.link = uint32_t(launches_.size());
        }
    }
}

// In each process it is the one thread that has steps or, with none, the one that launches and is
// not autograd's.
void GpuWork::find_callers() {
    std::vector<bool> is_engine, launches(parts_.size());
    for (const std::string& name : meanings_.names)
        is_engine.push_back(name.rfind("autograd::engine::", 0) == 0);
    for (const Launch& launch : launches_) launches[launch.part] = true;

    std::map<uint32_t, std::vector<uint32_t>> stepping, launching;  // by pid
    for (uint32_t at = 0; at < parts_.size(); ++at) {
        const Part& part = parts_[at];
        if (part.gpu || part.row->is_async) continue;
        bool has_steps = false;
        for (const Slice& slice : part.slices) {
            has_steps = has_steps || meaning_of(slice).step;
            if (is_engine[meaning_of(slice).name]) runs_backward_[at] = true;
        }
        if (has_steps) stepping[part.row->pid].push_back(at);
        if (launches[at] && !runs_backward_[at]) launching[part.row->pid].push_back(at);
    }
    for (uint32_t at = 0; at < parts_.size(); ++at) {
        const uint32_t pid = parts_[at].row->pid;
        const auto& candidates = stepping.count(pid) ? stepping[pid] : launching[pid];
        if (launches[at] && candidates.size() == 1 && candidates[0] != at)
            callers_[at] = candidates[0];
    }
}

std::vector<DeviceUsage> GpuWork::measure_devices() {
    if (devices_.empty()) return {};
    HostActivity host{{}, [&](uint32_t name) { return meanings_.names[name]; }, first_};
    std::map<uint32_t, std::pair<int64_t, int64_t>> in_steps;  // by rank
    for (size_t at = 0; at < parts_.size(); ++at) {
        const std::vector<Slice>& slices = parts_[at].slices;
        const auto slice_at = [this, &slices](size_t position) {
            const Slice& slice = slices[position];
            return HostSlice{slice.start, std::min(slice.end, last_), meaning_of(slice).name};
        };
        host.lanes.push_back({slices.size(), slice_at, callers_[at]});
        for (const Slice& slice : slices) {
            if (!meaning_of(slice).step) continue;
            auto& [from, to] = in_steps.try_emplace(parts_[at].rank, last_, first_).first->second;
            from = std::min(from, slice.start), to = std::max(to, std::min(slice.end, last_));
        }
    }
    std::vector<DeviceUsage> usages;
    for (auto& [device, spans] : devices_) {
        std::tie(host.from, host.to) =
            in_steps.try_emplace(device.first, first_, last_).first->second;
        usages.push_back(usage_of(device.first, device.second, std::move(spans), &host));
    }
    return usages;
}

std::vector<BorrowedLaunch> GpuWork::borrowed_by(size_t part) const {
    std::vector<BorrowedLaunch> borrowed;
    if (std::count(callers_.begin(), callers_.end(), part) == 0) return borrowed;
    for (const Launch& launch : launches_)
        if (callers_[launch.part] == part)
            borrowed.push_back({launch.start - first_, launch.time, runs_backward_[launch.part]});
    std::sort(borrowed.begin(), borrowed.end(),
              [](const auto& left, const auto& right) { return left.start < right.start; });
    return borrowed;
}

std::optional<int64_t> GpuWork::time_launched_by(const Slice& slice) const {
    return slice.link == none ? std::nullopt : std::optional(launches_[slice.link - 1].time);
}

void GpuWork::file_under(const Slice& slice, uint32_t entry) {
    const Launch& launch = launches_[slice.link - 1];
    for (uint32_t at = launch.first_kernel; at < launch.end_kernel; ++at)
        by_entry_and_name_[pair_key(entry, kernels_[at].name)].add(durations_[at]);
}

void GpuWork::add_kernels_to(std::vector<Entry>& entries) const {
    for (const auto& [key, times] : by_entry_and_name_)
        add_kernel(entries[key >> 32].measure.figures, meanings_.names[uint32_t(key)], times.calls,
                   times.total);
}

}  // namespace scopeline::detail
