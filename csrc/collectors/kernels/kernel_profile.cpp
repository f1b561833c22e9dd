#include "collectors/kernels/kernel_profile.hpp"

#include <cmath>

#include "profile/analysis/collective_names.hpp"
#include "profile/analysis/gpu_idle.hpp"
#include "profile/analysis/launchers.hpp"
#include "profile/spans.hpp"

namespace scopeline::detail {
namespace {

class KernelProfile {
  public:
    KernelProfile(Snapshot& snapshot, const KernelTotals& totals)
        : snapshot_(snapshot), profile_(snapshot.profile), totals_(totals) {
        KernelCatalogue& catalogue = kernel_catalogue();
        const std::lock_guard lock(catalogue.mutex);
        places_ = catalogue.places;
        captured_ = catalogue.captured;
        captured_categories_ = catalogue.captured_categories;
        streams_ = catalogue.streams;
        for (const KernelTotals::Row& row : totals.rows)
            names_[row.name] = catalogue.names[row.name];
    }

    void add(size_t events) {
        drop_event_pairs();
        add_to_scopes();
        measure_devices();
        add_rows();
        add_events(events);
    }

  private:
    struct Scope {
        uint32_t thread, category;
        uint64_t calls = 0;
        Measure measure{};
    };

    // A wait for a collective launches nothing, and keeps its time on the stream.
    void drop_event_pairs() {
        for (Entry& entry : profile_.entries)
            if (!is_wait(entry.category)) entry.measure.gpu = {};
        for (ShapeEntry& entry : profile_.details.shapes) entry.gpu = {};
        erase_where(profile_.events, [](const Event& event) { return event.stream != none; });
        profile_.streams.clear();
    }

    bool is_wait(uint32_t category) const {
        return category != none && profile_.categories[category] == communication_category;
    }

    uint32_t thread_of(uint32_t place) const {
        if (place == none || snapshot_.serials.empty()) return none;
        return thread_with(snapshot_.serials, places_.slots[place].serial);
    }

    uint32_t path_for(uint32_t path) {
        if (path == none) return none;
        return profile_.paths.intern(path_for(places_.paths.parent(path)),
                                     places_.paths.name(path));
    }

    // Work that was handed over has the scopes around it on another thread.
    Scope& scope_at(uint32_t thread, uint32_t path) {
        if (const auto own = scopes_.find(pair_key(path, thread)); own != scopes_.end())
            return own->second;
        const auto other = scopes_.lower_bound(pair_key(path, 0));
        if (other != scopes_.end() && other->first >> 32 == path) return other->second;
        return scopes_.emplace(pair_key(path, thread), Scope{thread, none}).first->second;
    }

    // A replayed scope counts as called whenever the one that replays it is.
    uint32_t replayed_path(uint32_t captured, uint32_t thread, uint32_t replaying) {
        if (captured == none) return replaying;
        const uint32_t parent = replayed_path(captured_.parent(captured), thread, replaying);
        const uint32_t path = profile_.paths.intern(parent, captured_.name(captured));
        Scope& scope = scope_at(thread, path);
        if (const std::string& category = captured_categories_[captured]; !category.empty())
            scope.category = category_number(profile_, category);
        if (parent != none) scope.calls = std::max(scope.calls, scope_at(thread, parent).calls);
        return path;
    }

    void add_to_scopes() {
        for (const Entry& entry : profile_.entries) {
            Scope& scope = scopes_
                               .try_emplace(pair_key(entry.path, entry.thread),
                                            Scope{entry.thread, entry.category})
                               .first->second;
            scope.calls += entry.measure.finished.calls + entry.measure.open;
        }
        const bool has_steps = !profile_.step_series.empty();
        for (const auto& [key, cell] : totals_.cells) {
            const uint32_t thread = thread_of(key.place);
            if (thread == none) continue;
            const uint32_t own =
                replayed_path(key.captured, thread, path_for(places_.slots[key.place].path));
            if (own == none) continue;
            Measure& measure = scope_at(thread, own).measure;
            measure.gpu.self += cell.total;
            add_kernel(measure.figures, names_[key.name], cell.calls, cell.total);
            for (uint32_t path = own; path != none; path = profile_.paths.parent(path)) {
                GpuMeasure& gpu = scope_at(thread, path).measure.gpu;
                gpu.is_sum = true;
                gpu.total += cell.total;
                gpu.outside_steps += has_steps ? totals_.outside_steps(cell) : 0;
            }
        }
        for (auto& [key, scope] : scopes_) {
            GpuMeasure& gpu = scope.measure.gpu;
            if (!gpu.is_sum) continue;
            gpu.finished.calls = std::max<uint64_t>(scope.calls, 1);
            gpu.finished.sum = gpu.total;
            if (is_wait(scope.category)) gpu = {};
            profile_.entries.push_back(
                {uint32_t(key >> 32), scope.thread, std::move(scope.measure), scope.category});
        }
    }

    int64_t position(Ticks time) const {
        return std::llround(double(int64_t(time - snapshot_.scale.origin)) *
                            snapshot_.scale.nanoseconds_per_tick);
    }

    // A kernel cannot precede its launch, whatever the two clocks say.
    int64_t start_of(const TimedKernel& kernel) const {
        const int64_t start = position(kernel.anchor) + kernel.start;
        return kernel.is_launch_known ? std::max(start, position(kernel.launched)) : start;
    }

    // The last is empty, for launches from threads that have no scopes.
    std::vector<std::vector<HostSlice>> host_slices(std::vector<std::string>& names) const {
        std::vector<std::vector<HostSlice>> lanes(profile_.threads.size() + 1);
        std::unordered_map<std::string_view, uint32_t> numbers;
        const auto number_for = [&](std::string_view name) {
            const auto [known, added] = numbers.try_emplace(name, uint32_t(names.size()));
            if (added) names.emplace_back(name);
            return known->second;
        };
        for (const Event& event : profile_.events)
            if (event.track == 0)
                lanes[event.thread].push_back(
                    {event.start, end_of(event), number_for(profile_.paths.name(event.path))});
        for (const BlockingCall& call : totals_.blocking_calls)
            if (!snapshot_.serials.empty())
                lanes[thread_with(snapshot_.serials, call.thread)].push_back(
                    {position(call.start), position(call.end), number_for(call.function)});
        for (std::vector<HostSlice>& lane : lanes)
            std::sort(lane.begin(), lane.end(), [](const HostSlice& left, const HostSlice& right) {
                return std::pair(left.start, right.end) < std::pair(right.start, left.end);
            });
        return lanes;
    }

    // Over the latest spans, and with steps only over those of recorded steps.
    void measure_devices() {
        std::vector<std::string> names;
        const std::vector<std::vector<HostSlice>> lanes = host_slices(names);
        HostActivity host{{}, [&](uint32_t name) { return names[name]; }};
        for (const std::vector<HostSlice>& lane : lanes)
            host.lanes.push_back({lane.size(), [&lane](size_t at) { return lane[at]; }});

        std::unordered_map<uint32_t, bool> communicates;
        for (const auto& [number, name] : names_) communicates[number] = is_communication(name);
        std::map<std::pair<uint64_t, int32_t>, std::vector<DeviceSpan>> spans;
        const bool has_steps =
            any_in(profile_.step_series, [](auto& series) { return series.times.calls > 0; });
        for (const auto& [kernel, period] : totals_.spans) {
            if (has_steps && (is_before(kernel.launched, totals_.first_step) ||
                              !is_before(kernel.launched, totals_.running_step)))
                continue;
            if (period + limits::kernel_periods <= totals_.spans.back().period) continue;
            const int64_t start = start_of(kernel);
            const uint32_t lane = std::min(thread_of(kernel.place), uint32_t(lanes.size() - 1));
            spans[{period, streams_[kernel.stream].device}].push_back(
                {start, start + kernel.duration, kernel.stream, communicates[kernel.name],
                 kernel.is_launch_known ? lane : none, position(kernel.launched)});
        }
        std::vector<DeviceUsage> usages;
        for (auto& [key, list] : spans)
            usages.push_back(
                usage_of(profile_.processes.front().rank, key.second, std::move(list), &host));
        profile_.devices = added_up(usages);
    }

    void add_rows() {
        std::vector<int64_t> outside_steps(totals_.rows.size());
        for (const auto& [key, cell] : totals_.cells)
            if (!profile_.step_series.empty())
                outside_steps[cell.row] += totals_.outside_steps(cell);
        for (size_t at = 0; at < totals_.rows.size(); ++at) {
            const KernelTotals::Row& row = totals_.rows[at];
            const auto [thread, added] =
                threads_.try_emplace(row.stream, uint32_t(profile_.threads.size()));
            if (added) {
                profile_.threads.push_back({streams_[row.stream].name});
                profile_.threads.back().stream = uint32_t(profile_.streams.size());
                profile_.streams.push_back(streams_[row.stream]);
            }
            const std::string& name = names_[row.name];
            const char* category = name.rfind("Memcpy", 0) == 0   ? "gpu_memcpy"
                                   : name.rfind("Memset", 0) == 0 ? "gpu_memset"
                                                                  : "kernel";
            Entry entry{profile_.paths.intern(none, name),
                        thread->second,
                        {},
                        category_number(profile_, category)};
            entry.measure.finished = row.times;
            entry.measure.total = entry.measure.self = row.times.sum;
            entry.measure.outside_steps = outside_steps[at];
            paths_[row.name] = entry.path;
            profile_.entries.push_back(std::move(entry));
        }
    }

    void add_events(size_t most) {
        const size_t skipped = totals_.spans.size() - std::min(totals_.spans.size(), most);
        if (most > 0) count_loss(profile_, Loss::events, skipped);
        for (size_t at = skipped; at < totals_.spans.size(); ++at) {
            const TimedKernel& kernel = totals_.spans[at].kernel;
            const uint32_t thread = threads_[kernel.stream];
            profile_.events.push_back({start_of(kernel), kernel.duration, paths_[kernel.name],
                                       thread, 0, false, profile_.threads[thread].stream});
        }
    }

    Snapshot& snapshot_;
    Profile& profile_;
    const KernelTotals& totals_;

    // Copies from the catalogue, for which the program's launches must not wait long.
    ScopeTable<KernelCatalogue::Nothing> places_;
    Paths captured_;
    std::vector<std::string> captured_categories_;
    std::vector<Stream> streams_;
    std::unordered_map<uint32_t, std::string> names_;

    std::map<uint64_t, Scope> scopes_;                        // by path and thread
    std::unordered_map<uint32_t, uint32_t> threads_, paths_;  // by stream, and by kernel
};

}  // namespace

void add_kernels(Snapshot& snapshot, const KernelTotals& totals, size_t events) {
    KernelProfile(snapshot, totals).add(events);
}

}  // namespace scopeline::detail
