#include "collectors/gpu/gpu_collector.hpp"

#include <algorithm>
#include <cmath>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "cuda/context.hpp"
#include "recorder/gpu_scope_stack.hpp"

namespace scopeline::detail {
namespace {

std::string name_of(const cuda::Pair& pair) {
    const std::string device = "cuda:" + std::to_string(pair.context->device);
    if (pair.stream.thread)
        return device + " per-thread stream " + std::to_string(pair.stream.thread);
    if (!pair.stream.handle) return device + " default stream";
    return device + formatted(" stream %p", static_cast<void*>(pair.stream.handle));
}

}  // namespace

void GpuTable::restart(Ticks time) {
    Contents fresh;
    fresh.start = time;
    const std::lock_guard lock(mutex_);
    fresh.first = cuda::Context::pairs_issued();
    std::swap(contents_, fresh);
}

std::shared_ptr<GpuTable> GpuTable::take(Ticks time) {
    auto taken = std::make_shared<GpuTable>(most_spans_);
    taken->contents_.start = time;
    const std::lock_guard lock(mutex_);
    contents_.last = taken->contents_.first = cuda::Context::pairs_issued();
    std::swap(contents_, taken->contents_);
    return taken;
}

void GpuTable::close() {
    const std::lock_guard lock(mutex_);
    contents_.last = cuda::Context::pairs_issued();
}

void GpuTable::pause() {
    const std::lock_guard lock(mutex_);
    // No pair is still on its way after so many others.
    if (contents_.pauses.size() == limits::gpu_pairs) contents_.pauses.pop_front();
    contents_.pauses.push_back({cuda::Context::pairs_issued(), UINT64_MAX, 0});
}

void GpuTable::resume(Ticks time) {
    const std::lock_guard lock(mutex_);
    if (contents_.pauses.empty()) return;
    contents_.pauses.back().last = cuda::Context::pairs_issued();
    contents_.pauses.back().end = time;
}

bool GpuTable::awaits_pairs() const {
    const std::lock_guard lock(mutex_);
    return contents_.last != UINT64_MAX && contents_.delivered < contents_.last - contents_.first;
}

bool GpuTable::is_empty() const {
    const std::lock_guard lock(mutex_);
    return std::min(contents_.last, cuda::Context::pairs_issued()) == contents_.first;
}

void GpuTable::deliver(const cuda::Pair* first, Ticks seen) {
    const std::lock_guard lock(mutex_);
    for (const cuda::Pair* pair = first; pair; pair = pair->next) {
        if (pair->sequence <= contents_.first || pair->sequence > contents_.last) continue;
        add(*pair, seen);
        ++contents_.delivered;
    }
}

void GpuTable::add(const cuda::Pair& pair, Ticks seen) {
    const auto lose = [&](Loss loss) { ++contents_.losses[size_t(loss)]; };
    const cuda::Subject& call = pair.subject;
    const auto pause = std::find_if(contents_.pauses.rbegin(), contents_.pauses.rend(),
                                    [&](const Pause& one) { return one.first < pair.sequence; });
    const bool follows_a_pause = pause != contents_.pauses.rend();
    if (follows_a_pause && pair.sequence <= pause->last) return;
    if (pair.skip != cuda::Skip::no) return lose(loss_for(pair.skip));
    if (is_before(call.host_start, follows_a_pause ? pause->end : contents_.start))
        return lose(Loss::gpu_partial);
    const uint32_t slot = slot_for(call);
    if (slot == none) return lose(Loss::gpu_paths);

    GpuMeasure& measure = contents_.slots[slot].measure;
    measure.finished.add(pair.duration);
    measure.total += pair.duration;
    measure.self += std::max<int64_t>(pair.duration - pair.children, 0);
    const std::pair shape(contents_.slots[slot].path, call.inputs_key);
    if (call.inputs_key &&
        (contents_.by_shape.size() < limits::shapes || contents_.by_shape.count(shape)))
        contents_.by_shape[shape].add(pair.duration);

    const uint32_t stream = stream_number(pair);
    if (most_spans_ == 0) return;
    if (!pair.position || stream == none) return lose(Loss::gpu_unplaced);
    if (contents_.spans.size() == most_spans_) {
        contents_.spans.pop_front();
        lose(Loss::events);
    }
    contents_.spans.push_back({slot, stream, call.track, pair.duration, *pair.position,
                               call.host_start, call.host_end, seen, call.start_order,
                               call.end_order});
}

uint32_t GpuTable::slot_for(const cuda::Subject& call) {
    const auto slot_at = [&](uint64_t serial, uint64_t key, size_t limit) {
        const auto known = contents_.slots_by_node.find(key);
        if (known != contents_.slots_by_node.end()) return known->second;
        if (contents_.slots.size() >= limit) return none;
        contents_.slots.push_back(
            {serial, intern_path(contents_.paths, *call.node), as_text(call.node->category)});
        return contents_.slots_by_node[key] = uint32_t(contents_.slots.size() - 1);
    };
    const uint32_t slot = slot_at(call.serial, call.node_key, limits::finished_entries);
    if (slot != none || contents_.paths.size() >= limits::finished_paths) return slot;
    // So many threads have come and gone that the profile merges them anyway.
    return slot_at(0, intern_path(contents_.paths, *call.node), 2 * limits::finished_entries);
}

uint32_t GpuTable::stream_number(const cuda::Pair& pair) {
    const auto known = contents_.stream_numbers.find({pair.context, pair.stream});
    if (known != contents_.stream_numbers.end()) return known->second;
    if (contents_.streams.size() >= limits::gpu_streams) return none;
    contents_.streams.push_back({pair.context->device, name_of(pair)});
    return contents_.stream_numbers[{pair.context, pair.stream}] =
               uint32_t(contents_.streams.size() - 1);
}

// Each span's `path` is still its slot.
std::vector<Event> GpuTable::placed(const Contents& contents, const TimeScale& scale) {
    struct Marker {
        uint64_t serial, order;
        uint32_t stream;
        size_t span;
        bool is_end;
        int64_t time;
    };
    std::vector<Marker> markers;
    for (size_t at = 0; at < contents.spans.size(); ++at) {
        const Span& span = contents.spans[at];
        const double anchor = double(int64_t(span.position.anchor - scale.origin));
        int64_t end =
            std::llround(anchor * scale.nanoseconds_per_tick + span.position.nanoseconds_after);
        // A marker cannot follow the query that saw it, nor precede its record.
        end = std::max({std::min(end, scale.position(span.seen)), scale.position(span.host_end),
                        scale.position(span.host_start) + span.duration});
        const uint64_t serial = contents.slots[span.slot].serial;
        markers.push_back({serial, span.start_order, span.stream, at, false, end - span.duration});
        markers.push_back({serial, span.end_order, span.stream, at, true, end});
    }
    // Anchors differ by microseconds, but a stream keeps the order of a thread's records.
    std::sort(markers.begin(), markers.end(), [](const Marker& left, const Marker& right) {
        return std::tie(left.serial, left.stream, left.order) <
               std::tie(right.serial, right.stream, right.order);
    });
    std::vector<Event> events(contents.spans.size());
    for (size_t at = 0; at < markers.size(); ++at) {
        Marker& marker = markers[at];
        if (at > 0 && markers[at - 1].serial == marker.serial &&
            markers[at - 1].stream == marker.stream)
            marker.time = std::max(marker.time, markers[at - 1].time);
        const Span& span = contents.spans[marker.span];
        Event& event = events[marker.span];
        if (marker.is_end)
            event.duration = marker.time - event.start;
        else
            event = {marker.time, 0, span.slot, 0, span.track & most_tracks, false, span.stream};
    }
    return events;
}

GpuTimesByShape GpuTable::add_to(Profile& profile, const std::vector<uint64_t>& serials,
                                 const TimeScale& scale, bool final) const {
    std::unique_lock lock(mutex_);
    const Contents contents = contents_;
    lock.unlock();
    for (size_t loss = 0; loss < loss_kinds; ++loss)
        count_loss(profile, Loss(loss), contents.losses[loss]);
    if (final)
        count_loss(profile, Loss::gpu_unfinished,
                   contents.last - contents.first - contents.delivered);
    if (profile.threads.empty()) return {};

    const std::vector<uint32_t> paths = profile.paths.intern_all(contents.paths);
    for (const Slot& slot : contents.slots) {
        profile.entries.push_back({paths[slot.path], thread_with(serials, slot.serial), {}});
        if (!slot.category.empty())
            profile.entries.back().category = category_number(profile, slot.category);
        profile.entries.back().measure.gpu = slot.measure;
    }
    profile.streams = contents.streams;
    std::unordered_map<uint32_t, uint32_t> tracks{{0, 0}};
    for (Event event : placed(contents, scale)) {
        const Slot& slot = contents.slots[event.path];
        event.path = paths[slot.path];
        event.thread = thread_with(serials, slot.serial);
        event.track = tracks.emplace(uint32_t{event.track}, uint32_t(tracks.size())).first->second;
        profile.events.push_back(event);
    }
    GpuTimesByShape by_shape;
    for (const auto& [key, times] : contents.by_shape)
        by_shape[{paths[key.first], key.second}] = times;
    return by_shape;
}

}  // namespace scopeline::detail
