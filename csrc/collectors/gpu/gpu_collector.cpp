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

SCOPELINE_AT_LOAD RegisterCollector
    gpu_kind([](const Options& options) -> std::shared_ptr<Collector> {
        return std::make_shared<GpuCollector>(options.events,
                                              options.automatic);  // any scope may ask for the GPU
    });

}  // namespace

void GpuCollector::start(Ticks time) {
    contents_.start = time;
    contents_.first = cuda::Context::pairs_issued();
    cuda::subscribe(std::static_pointer_cast<GpuCollector>(shared_from_this()));
}

std::shared_ptr<Collector> GpuCollector::reset(Ticks time) {
    auto taken = std::make_shared<GpuCollector>(most_spans_, wants_phases_);
    taken->contents_.start = time;
    const std::lock_guard lock(mutex_);
    contents_.last = taken->contents_.first = cuda::Context::pairs_issued();
    std::swap(contents_, taken->contents_);
    return taken;
}

void GpuCollector::stop() {
    const std::lock_guard lock(mutex_);
    contents_.last = cuda::Context::pairs_issued();
}

void GpuCollector::end_step(const EndedStep& step) {
    const std::lock_guard lock(mutex_);
    contents_.running_step = now();
    if (wants_phases_) contents_.waits.end_step(step, contents_.running_step);
    if (!step.is_recorded) contents_.first_step = contents_.running_step;
    for (auto& slot : contents_.scopes.slots) {
        Timed& timed = slot.value;
        if (!step.is_recorded) {
            timed.measure.outside_steps += timed.in_running_step;
            timed.is_cut = timed.is_cut || timed.running_began_earlier;
        }
        timed.in_running_step = 0;
        timed.running_began_earlier = false;
    }
}

void GpuCollector::forget_steps() {
    const std::lock_guard lock(mutex_);
    contents_.first_step = contents_.running_step = 0;
    contents_.waits = {};
    for (auto& slot : contents_.scopes.slots) {
        slot.value.measure.outside_steps = 0;
        slot.value = {slot.value.measure, slot.value.measure.total};
    }
}

// By the host's clock: the work belongs to the step that queued it.
void GpuCollector::place_among_steps(Timed& timed, const cuda::Pair& pair) const {
    const auto precedes = [](Ticks time, Ticks edge) { return edge && !is_before(edge, time); };
    const cuda::Subject& call = pair.subject;
    if (precedes(call.host_end, contents_.first_step)) {
        timed.measure.outside_steps += pair.duration;
        return;
    }
    timed.is_cut =
        timed.is_cut || (contents_.first_step && is_before(call.host_start, contents_.first_step));
    if (precedes(call.host_end, contents_.running_step)) return;
    timed.in_running_step += pair.duration;
    timed.running_began_earlier =
        timed.running_began_earlier ||
        (contents_.running_step && is_before(call.host_start, contents_.running_step));
}

void GpuCollector::pause() {
    const std::lock_guard lock(mutex_);
    // No pair is still on its way after so many others.
    if (contents_.pauses.size() == limits::gpu_pairs) contents_.pauses.pop_front();
    contents_.pauses.push_back({cuda::Context::pairs_issued(), UINT64_MAX, 0});
}

void GpuCollector::resume(Ticks time) {
    const std::lock_guard lock(mutex_);
    if (contents_.pauses.empty()) return;
    contents_.pauses.back().last = cuda::Context::pairs_issued();
    contents_.pauses.back().end = time;
}

bool GpuCollector::awaits_pairs() const {
    const std::lock_guard lock(mutex_);
    return contents_.last != UINT64_MAX && contents_.delivered < contents_.last - contents_.first;
}

void GpuCollector::deliver(const cuda::Pair* first, Ticks seen) {
    const std::lock_guard lock(mutex_);
    for (const cuda::Pair* pair = first; pair; pair = pair->next) {
        if (pair->sequence <= contents_.first || pair->sequence > contents_.last) continue;
        add(*pair, seen);
        ++contents_.delivered;
    }
}

void GpuCollector::add(const cuda::Pair& pair, Ticks seen) {
    const auto lose = [&](Loss loss) { ++contents_.losses[size_t(loss)]; };
    const cuda::Subject& call = pair.subject;
    if (call.is_only_phase && !wants_phases_) return;
    if (call.node && !view.shows(call.node->claim)) return;
    const auto pause = std::find_if(contents_.pauses.rbegin(), contents_.pauses.rend(),
                                    [&](const Pause& one) { return one.first < pair.sequence; });
    const bool follows_a_pause = pause != contents_.pauses.rend();
    if (follows_a_pause && pair.sequence <= pause->last) return;
    if (pair.skip != cuda::Skip::no) return lose(loss_for(pair.skip));
    if (is_before(call.host_start, follows_a_pause ? pause->end : contents_.start))
        return lose(Loss::gpu_partial);
    const uint32_t slot = contents_.scopes.slot_for(call.serial, *call.node, call.node_key);
    if (slot == none) return lose(Loss::gpu_paths);

    place_among_steps(contents_.scopes.slots[slot].value, pair);
    if (contents_.scopes.slots[slot].category == communication_category)
        contents_.waits.add(call.host_end, pair.duration);
    GpuMeasure& measure = contents_.scopes.slots[slot].value.measure;
    measure.finished.add(pair.duration);
    measure.total += pair.duration;
    measure.self += std::max<int64_t>(pair.duration - pair.children, 0);
    const std::pair shape(contents_.scopes.slots[slot].path, call.inputs_key);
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

uint32_t GpuCollector::stream_number(const cuda::Pair& pair) {
    const auto known = contents_.stream_numbers.find({pair.context, pair.stream});
    if (known != contents_.stream_numbers.end()) return known->second;
    if (contents_.streams.size() >= limits::gpu_streams) return none;
    contents_.streams.push_back({pair.context->device, name_of(pair)});
    return contents_.stream_numbers[{pair.context, pair.stream}] =
               uint32_t(contents_.streams.size() - 1);
}

// Each span's `path` is still its slot.
std::vector<Event> GpuCollector::placed(const Contents& contents, const TimeScale& scale) {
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
        const uint64_t serial = contents.scopes.slots[span.slot].serial;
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

void GpuCollector::add_to(Snapshot& snapshot) const {
    add_times(snapshot);
    explain_loss(snapshot.profile, Loss::gpu_unavailable,
                 cuda::reason_for(cuda::Skip::unavailable));
    explain_loss(snapshot.profile, Loss::gpu_error, cuda::reason_for(cuda::Skip::error));
}

void GpuCollector::add_times(Snapshot& snapshot) const {
    Profile& profile = snapshot.profile;
    std::unique_lock lock(mutex_);
    if (std::min(contents_.last, cuda::Context::pairs_issued()) == contents_.first) return;
    const Contents contents = contents_;
    lock.unlock();
    for (size_t loss = 0; loss < loss_kinds; ++loss)
        count_loss(profile, Loss(loss), contents.losses[loss]);
    if (snapshot.is_final)
        count_loss(profile, Loss::gpu_unfinished,
                   contents.last - contents.first - contents.delivered);
    if (profile.threads.empty()) return;

    const std::vector<uint32_t> paths =
        contents.scopes.add_to(snapshot, [&](Entry& entry, const Timed& timed) {
            GpuMeasure& gpu = entry.measure.gpu = timed.measure;
            gpu.outside_steps += timed.in_running_step;
            if (timed.is_cut || timed.running_began_earlier || profile.step_series.empty())
                gpu.outside_steps = 0;
        });
    for (StepSeries& series : profile.step_series) contents.waits.replace_in(series);
    profile.streams = contents.streams;
    std::unordered_map<uint32_t, uint32_t> tracks{{0, 0}};
    for (Event event : placed(contents, snapshot.scale)) {
        const auto& slot = contents.scopes.slots[event.path];
        event.path = paths[slot.path];
        event.thread = thread_with(snapshot.serials, slot.serial);
        event.track = tracks.emplace(uint32_t{event.track}, uint32_t(tracks.size())).first->second;
        profile.events.push_back(event);
    }
}

GpuTimesByShape GpuCollector::times_by_shape(Paths& paths) const {
    const std::lock_guard lock(mutex_);
    const std::vector<uint32_t> numbers = paths.intern_all(contents_.scopes.paths);
    GpuTimesByShape by_shape;
    for (const auto& [key, times] : contents_.by_shape)
        by_shape[{numbers[key.first], key.second}] = times;
    return by_shape;
}

}  // namespace scopeline::detail
