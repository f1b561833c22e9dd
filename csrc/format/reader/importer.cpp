#include "format/reader/importer.hpp"

#include <algorithm>
#include <utility>

#include "format/reader/gpu_work.hpp"
#include "format/reader/input_shapes.hpp"
#include "format/reader/slice_tree.hpp"
#include "format/reader/step_waits.hpp"
#include "os/memory.hpp"
#include "profile/analysis/waits.hpp"

namespace scopeline::detail {
namespace {

constexpr ptrdiff_t slices_to_discard = 1 << 19;

bool starts_first(const Slice& left, const Slice& right) {
    return left.start != right.start ? left.start < right.start : left.end > right.end;
}

template <class Item, class Key>
void sort_stably_by(std::vector<Item>& items, Key key) {
    std::stable_sort(items.begin(), items.end(),
                     [&](const Item& left, const Item& right) { return key(left) < key(right); });
}

class Importer {
  public:
    Importer(RawTrace& trace, bool keep_events) : trace_(trace), keeps_events_(keep_events) {}

    std::optional<Profile> make() && {
        const std::vector<uint32_t> strays = trace_.pair_edges();
        meanings_ = find_meanings(trace_);
        for (uint32_t label : strays)
            count_loss(profile_, Loss::unmatched, meanings_.by_label[label].is_work);
        for (TraceRow& row : trace_.rows) split(row);
        if (parts_.empty()) return std::nullopt;

        order_parts();
        profile_.clock = "unknown";
        profile_.world_size = trace_.world_size;
        add_time(profile_.wall, last_ - first_);
        profile_.origin = std::min(first_ + trace_.base_time, longest_time);
        profile_.categories = std::move(meanings_.categories);
        find_ranks();
        GpuWork work(parts_, meanings_, first_, last_);
        profile_.devices = work.measure_devices();
        std::map<uint32_t, WaitFinder> waits = find_waits();
        SliceTree tree(profile_, meanings_.names, keeps_events_);
        for (size_t at = 0; at < parts_.size(); ++at)
            nest(std::move(parts_[at]), work.borrowed_by(at), tree, work);
        work.add_kernels_to(profile_.entries);
        const bool may_use_gpu = trace_.lists_gpus || !profile_.devices.empty();
        add_input_shapes(profile_, tree.times_by_shape(), meanings_.names, trace_.shapes,
                         may_use_gpu ? "" : "cpu");
        sort_stably_by(profile_.steps, [](const Step& step) { return step.start; });
        for (auto& [rank, finder] : waits) std::move(finder).place_in(profile_.steps, rank);
        add_counters();
        return std::move(profile_);
    }

  private:
    const Meaning& meaning_of(const Slice& slice) const { return meanings_.by_label[slice.label]; }
    int64_t end_of(const Slice& slice) const { return std::min(slice.end, last_); }

    // In place for the first device, which is nearly always the only one.
    void split(TraceRow& row) {
        std::map<std::optional<int32_t>, std::vector<Slice>> others;
        size_t kept = 0;
        for (const Slice& slice : row.slices) {
            if (!meaning_of(slice).is_work) continue;
            if (kept == 0 || meaning_of(slice).gpu == meaning_of(row.slices[0]).gpu)
                row.slices[kept++] = slice;
            else
                others[meaning_of(slice).gpu].push_back(slice);
        }
        row.slices.resize(kept);
        if (kept > 0)
            parts_.push_back({&row, meaning_of(row.slices[0]).gpu, std::move(row.slices)});
        for (auto& [gpu, slices] : others) parts_.push_back({&row, gpu, std::move(slices)});
    }

    void order_parts() {
        size_t count = 0;
        for (Part& part : parts_) {
            if (!std::is_sorted(part.slices.begin(), part.slices.end(), starts_first))
                std::stable_sort(part.slices.begin(), part.slices.end(), starts_first);
            first_ = std::min(first_, part.slices.front().start);
            for (const Slice& slice : part.slices)
                last_ = std::max(last_, slice.end == never_ended ? slice.start : slice.end);
            count += part.slices.size();
        }
        sort_stably_by(parts_, [](const Part& part) { return part.slices.front().start; });
        if (!keeps_events_) return;
        profile_.events.reserve(count);
        prefer_huge_pages(profile_.events.data(), count * sizeof(Event));
    }

    void find_ranks() {
        std::set<uint32_t> with_steps;
        for (const Part& part : parts_)
            if (any_in(part.slices, [&](const Slice& one) { return bool(meaning_of(one).step); }))
                with_steps.insert(part.row->pid);
        ranks_ = ranks_of_processes(trace_, with_steps);
        for (Part& part : parts_) part.rank = rank_of(part.row->pid);
    }

    uint32_t rank_of(uint32_t pid) const {
        const auto found = ranks_.find(pid);
        return ranks_.empty() ? trace_.rank : found == ranks_.end() ? none : found->second;
    }

    // By rank. One that has collectives on a GPU goes by its kernels, and any other by its
    // operators.
    std::map<uint32_t, WaitFinder> find_waits() const {
        std::map<uint32_t, WaitFinder> finders;
        if (trace_.rank == none && ranks_.empty()) return finders;
        std::vector<bool> waits, computes;
        for (const std::string& name : meanings_.names) {
            waits.push_back(is_named_as_wait(name));
            computes.push_back(name.rfind("aten::", 0) == 0);
        }
        std::map<uint32_t, bool> goes_by_gpu;
        for (const Part& part : parts_)
            if (any_in(part.slices, [&](const Slice& one) { return waits[meaning_of(one).name]; }))
                goes_by_gpu[part.rank] |= part.gpu.has_value();
        for (const Part& part : parts_) {
            const auto kind = goes_by_gpu.find(part.rank);
            if (kind == goes_by_gpu.end() || kind->second != part.gpu.has_value()) continue;
            WaitFinder& finder = finders[part.rank];
            for (const Slice& slice : part.slices) {
                const uint32_t name = meaning_of(slice).name;
                if (waits[name] || part.gpu || computes[name])
                    (waits[name] ? finder.collectives : finder.work)
                        .emplace_back(slice.start - first_, end_of(slice) - first_);
            }
        }
        return finders;
    }

    uint32_t add_thread(const Part& part) {
        Thread thread{thread_title(trace_, *part.row),      0,        true, part.row->is_async,
                      process_title(trace_, part.row->pid), part.rank};
        if (part.gpu) {
            thread.stream = uint32_t(profile_.streams.size());
            profile_.streams.push_back(
                {*part.gpu, "gpu " + std::to_string(*part.gpu) + ", " + thread.name});
        }
        profile_.threads.push_back(std::move(thread));
        return uint32_t(profile_.threads.size() - 1);
    }

    void nest(Part part, std::vector<BorrowedLaunch> borrowed, SliceTree& tree, GpuWork& work) {
        const bool is_async = part.row->is_async;
        const uint32_t thread = add_thread(part);
        if (is_async) sort_stably_by(part.slices, [](const Slice& slice) { return slice.link; });
        tree.begin_thread(thread, BorrowedTime(borrowed));
        if (keeps_events_) profile_.threads[thread].borrowed = std::move(borrowed);
        uint32_t stack = 0;
        Slice* held = part.slices.data();
        for (Slice& slice : part.slices) {
            // As their events take memory, the slices give theirs back.
            if (&slice - held == slices_to_discard)
                discard_within(std::exchange(held, &slice), slices_to_discard * sizeof(Slice));
            if (is_async && std::exchange(stack, slice.link) != slice.link) tree.next_track();
            const Meaning& meaning = meaning_of(slice);
            const bool is_launch = slice.link != 0 && !is_async && !part.gpu;
            const int64_t start = slice.start - first_;
            const auto launched = is_launch ? work.time_launched_by(slice) : std::nullopt;
            const int64_t end = tree.add({start, end_of(slice) - first_, meaning.name,
                                          meaning.category, meaning.shape, slice.end == never_ended,
                                          meaning.can_have_children, is_launch});
            if (launched) work.file_under(slice, tree.attribute(*launched));
            if (meaning.step)
                profile_.steps.push_back({*meaning.step, start, end - start, part.rank});
        }
        tree.end_thread();
    }

    void add_counters() {
        for (auto& [key, samples] : trace_.counters) {
            sort_stably_by(samples, [](const auto& sample) { return sample.first; });
            for (auto& sample : samples)
                sample.first = std::clamp(sample.first - first_, -longest_time, longest_time);
            profile_.counters.push_back({key.second, process_title(trace_, key.first),
                                         rank_of(key.first), 0, std::move(samples)});
        }
    }

    RawTrace& trace_;
    const bool keeps_events_;
    Profile profile_;
    Meanings meanings_;
    std::vector<Part> parts_;
    std::map<uint32_t, uint32_t> ranks_;  // by pid
    int64_t first_ = INT64_MAX, last_ = INT64_MIN;
};

}  // namespace

std::optional<Profile> import_trace(RawTrace& trace, bool keep_events) {
    return Importer(trace, keep_events).make();
}

}  // namespace scopeline::detail
