#include "session/profile_builder.hpp"

#include <algorithm>
#include <numeric>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "session/scope_cost.hpp"

namespace scopeline::detail {
namespace {

Distribution distribution_of(const NodeSnapshot& snapshot, const TimeScale& scale) {
    Distribution result;
    if (snapshot.calls == 0) return result;
    const double rate = scale.nanoseconds_per_tick;
    result.calls = snapshot.calls;
    result.sum = scale.duration(snapshot.sum);
    result.squared_deviations = snapshot.squared_deviations() * rate * rate;
    // These bounds matter only for a call that ends while it is being read.
    const int64_t mean = result.sum / int64_t(result.calls);
    result.min = result.calls == 1 ? mean : std::min(scale.duration(snapshot.min), mean);
    result.max = std::clamp(scale.duration(snapshot.max), mean, result.sum);
    result.histogram = scale.of(snapshot.histogram);
    return result;
}

// By node. A floor's total is that of the calls that stand on it. Through a link they are on the
// stack of the call below, and so no part of its self time.
std::vector<Measure> measures_of(const ThreadSnapshot& snapshot, const TimeScale& scale) {
    std::vector<Measure> measures(snapshot.nodes.size());
    for (size_t at = measures.size(); at-- > 0;) {
        const Node& node = *snapshot.nodes[at];
        const NodeInWindow& value = snapshot.values[at];
        Measure& measure = measures[at];
        if (node.is_link) {
            Measure& below = measures[snapshot.parent_of(at)];
            below.total += std::max<int64_t>(measure.total - scale.duration(value.total), 0);
            below.own_cost += measure.own_cost;
        }
        if (node.kind == Node::Kind::floor) continue;

        const int64_t children = measure.total;
        if (value.is_hidden) {
            if (snapshot.nodes[snapshot.parent_of(at)]->kind != Node::Kind::floor)
                measures[snapshot.parent_of(at)].total += scale.duration(value.total);
            measure = {};
            continue;
        }
        measure.finished = distribution_of(value, scale);
        measure.open = value.open;
        measure.total = scale.duration(value.total);
        measure.outside_steps =
            std::min(scale.duration(value.before_step) + scale.duration(value.in_running_step),
                     measure.total);
        if (value.before_step + value.in_running_step >= value.total)
            measure.outside_steps = measure.total;  // rounding must leave nothing in a step
        measure.self = std::max<int64_t>(measure.total - children, 0);
        if (value.calls > 0) measure.first_end = scale.position(value.first_end);

        const ScopeCost cost = cost_of(node.language);
        const double calls = double(value.calls) * scale.nanoseconds_per_tick;
        measure.own_cost += calls * cost.inside;
        Measure& parent = measures[value.is_own_guard ? 0 : snapshot.parent_of(at)];
        parent.total += measure.total;
        parent.own_cost += measure.own_cost + calls * cost.outside;
    }
    return measures;
}

bool is_empty(const Measure& measure) {
    return measure.finished.calls == 0 && measure.open == 0 && measure.total == 0;
}

}  // namespace

PackedHistogram TimeScale::of(const Histogram& in_ticks) const {
    Histogram histogram;
    for (const auto& [bucket, calls] : in_ticks) {
        const uint32_t converted = bucket_of(int64_t(bucket_middle(bucket) * nanoseconds_per_tick));
        if (histogram.empty() || histogram.back().first != converted)
            histogram.emplace_back(converted, 0);
        histogram.back().second += calls;
    }
    return PackedHistogram(histogram);
}

// Serials ascend, and the last thread stands for those that were merged.
uint32_t thread_with(const std::vector<uint64_t>& serials, uint64_t serial) {
    const auto at = std::lower_bound(serials.begin(), serials.end(), serial);
    const bool apart = at != serials.end() && *at == serial;
    return uint32_t(apart ? size_t(at - serials.begin()) : serials.size() - 1);
}

void ProfileBuilder::add_thread(const ThreadLog& log, const ThreadSnapshot& snapshot,
                                const TimeScale& scale, bool ended) {
    for (size_t loss = 0; loss < loss_kinds; ++loss)
        count_loss(profile_, Loss(loss), snapshot.losses[loss]);
    std::vector<Measure> measures = measures_of(snapshot, scale);
    if (std::all_of(measures.begin(), measures.end(), is_empty)) return;

    const uint32_t thread = thread_for(log, ended);
    if (thread != other_threads_) {
        Thread& summary = profile_.threads[thread];
        summary.tracked += measures.front().total;
        for (size_t at = 0; at < measures.size(); ++at) {
            const Node* node = snapshot.nodes[at];
            if (node->kind != Node::Kind::floor || node->is_link || !node->parent) continue;
            if (measures[at].total == 0) continue;
            summary.has_tasks = true;
            summary.tracked_is_exact = summary.tracked_is_exact && node->parent->parent;
        }
    }
    const auto paths = add_entries(snapshot, std::move(measures), scale, thread, ended);

    std::vector<Event>& events = profile_.events;
    if (ended && events.size() > limits::finished_events) {
        const size_t excess = events.size() - limits::finished_events / 2;
        events.erase(events.begin(), events.begin() + ptrdiff_t(excess));
        count_loss(profile_, Loss::events, excess);
    }
    if (events_ == 0) return;
    const size_t kept =
        thread == other_threads_ ? 0 : add_events(log, snapshot, scale, paths, thread);
    count_loss(profile_, Loss::events, snapshot.end_event - snapshot.first_event - kept);
}

void ProfileBuilder::add_period(const ThreadLog& log, ThreadSnapshot snapshot,
                                const TimeScale& scale) {
    has_periods_ = true;
    for (NodeInWindow& value : snapshot.values) value.open = 0;
    add_thread(log, snapshot, scale, true);
}

void ProfileBuilder::trim_events(const std::vector<SlowStep>& slow_steps) {
    if (profile_.events.size() <= 2 * events_when_trimmed_) return;
    keep_latest_events(profile_, slow_steps, {events_});
    events_when_trimmed_ = profile_.events.size();
}

void ProfileBuilder::end_step(bool counts) {
    if (counts)
        for (const auto& [at, time] : in_running_step_)
            profile_.entries[at].measure.outside_steps -= time;
    in_running_step_.clear();
}

void ProfileBuilder::forget_steps() {
    for (size_t at = 0; at < profile_.entries.size(); ++at) {
        Measure& measure = profile_.entries[at].measure;
        in_running_step_[at] = measure.outside_steps = measure.total;
    }
}

uint32_t ProfileBuilder::thread_for(const ThreadLog& log, bool ended) {
    if (const auto known = continued_threads_.find(log.thread); known != continued_threads_.end())
        return known->second;
    const bool apart = !ended || (profile_.threads.size() < limits::finished_threads &&
                                  profile_.entries.size() < limits::finished_entries);
    if (!apart) count_loss(profile_, Loss::threads, 1);
    if (!apart && other_threads_ != none) return other_threads_;
    serials_.resize(profile_.threads.size() + 1);
    serials_.back() = apart ? log.thread : other_threads;
    profile_.threads.push_back({apart ? as_text(log.name) : other_threads_name, 0, apart});
    const auto thread = uint32_t(profile_.threads.size() - 1);
    if (!apart) other_threads_ = thread;
    if (apart && has_periods_) continued_threads_.emplace(log.thread, thread);
    return thread;
}

// Returns the path of each node.
std::vector<uint32_t> ProfileBuilder::add_entries(const ThreadSnapshot& snapshot,
                                                  std::vector<Measure> measures,
                                                  const TimeScale& scale, uint32_t thread,
                                                  bool ended) {
    Paths& table = profile_.paths;
    std::vector<uint32_t> paths(measures.size(), none);
    std::vector<bool> overflowed(measures.size());
    std::vector<bool> encloses_shown(measures.size());
    for (size_t at = measures.size(); at-- > 1;)
        if (encloses_shown[at] || !snapshot.values[at].is_hidden)
            encloses_shown[snapshot.parent_of(at)] = true;
    const auto lacks_room = [&](uint32_t parent, const std::string& name) {
        const bool full = table.size() >= limits::finished_paths ||
                          table.name_bytes() >= limits::finished_name_bytes;
        return ended && full && table.find(parent, name) == none;
    };
    const auto follow_trail = [&](uint32_t above, const Trail& one) {
        const std::string name = as_text(one.name);
        return lacks_room(above, name) ? table.intern(none, std::string(overflow_name))
                                       : table.intern(above, name);
    };
    for (size_t at = 1; at < measures.size(); ++at) {
        const Node& node = *snapshot.nodes[at];
        const uint32_t above = snapshot.parent_of(at), parent = paths[at] = paths[above];
        overflowed[at] = overflowed[above];
        if (snapshot.values[at].is_hidden && !encloses_shown[at]) continue;
        if (node.is_link && !overflowed[at]) paths[at] = along(node.trail, none, follow_trail);
        if (node.kind == Node::Kind::floor) continue;

        Measure& measure = measures[at];
        if (overflowed[at]) {
            measure.total = 0;  // inside the overflow row's own
        } else {
            const std::string name = as_text(node.name);
            overflowed[at] = lacks_room(parent, name);
            paths[at] = table.intern(parent, overflowed[at] ? std::string(overflow_name) : name);
        }
        if (overflowed[at] && node.kind == Node::Kind::scope)
            count_loss(profile_, Loss::paths, measure.finished.calls);
        if (is_empty(measure)) continue;
        const bool plain = node.category.empty() || overflowed[at];
        const int64_t in_running_step =
            std::min(scale.duration(snapshot.values[at].in_running_step), measure.total);
        add_entry({paths[at], thread, std::move(measure),
                   plain ? none : category_number(profile_, as_text(node.category)),
                   snapshot.values[at].predates, node.is_automatic() && !overflowed[at]},
                  in_running_step);
    }
    return paths;
}

void ProfileBuilder::add_entry(Entry entry, int64_t in_running_step) {
    std::vector<Entry>& entries = profile_.entries;
    const std::pair key(pair_key(entry.thread, entry.path), entry.category);
    const bool continues = has_periods_ || entry.thread == other_threads_;
    const auto known = continues ? continued_entries_.find(key) : continued_entries_.end();
    const bool is_new = known == continued_entries_.end();
    const size_t at = is_new ? entries.size() : known->second;
    if (is_new) {
        entries.push_back(std::move(entry));
        if (continues) continued_entries_.emplace(key, at);
    } else {
        entries[at].measure.merge(entry.measure);
        entries[at].predates = entries[at].predates && entry.predates;
        entries[at].is_automatic = entries[at].is_automatic && entry.is_automatic;
    }
    if (in_running_step > 0) in_running_step_[at] += in_running_step;
}

// Returns how many came from the buffer, now or at the end of a slow step.
size_t ProfileBuilder::add_events(const ThreadLog& log, const ThreadSnapshot& snapshot,
                                  const TimeScale& scale, const std::vector<uint32_t>& paths,
                                  uint32_t thread) {
    std::unordered_map<uint32_t, uint32_t> tracks{{0, 0}};
    const auto add = [&](const SpanCopy& span, bool open) {
        const uint32_t at = snapshot.position_of(span.node);
        // Or else it ended as the last window did, and counted there.
        if (at == none) return snapshot.leaves_out_others;
        if (snapshot.values[at].is_hidden) return true;
        // Or else a long call would lie on top of itself, once for each period.
        const int64_t start =
            std::min(std::max(scale.position(span.start), scale.position(snapshot.window_start)),
                     scale.position(span.end));
        const uint32_t track =
            span.track ? tracks.emplace(span.track, uint32_t(tracks.size())).first->second : 0;
        profile_.events.push_back(
            {start, scale.position(span.end) - start, paths[at], thread, track, open});
        return true;
    };
    const uint64_t count = std::min<uint64_t>(snapshot.end_event - snapshot.first_event, events_);
    const std::vector<SpanCopy> spans =
        log.events.copy(snapshot.end_event - count, snapshot.end_event);
    size_t added = 0;
    for (const auto& kept : snapshot.kept) {
        uint64_t number = kept->end - kept->spans.size();
        for (const SpanCopy& span : kept->spans) {
            if (number >= snapshot.first_event && number < snapshot.end_event - spans.size())
                added += add(span, false);
            ++number;
        }
    }
    for (const SpanCopy& span : spans) added += add(span, false);
    for (uint32_t at = 0; at < snapshot.values.size(); ++at)
        if (const NodeSnapshot& value = snapshot.values[at]; value.open_since)
            add({value.open_since, value.open_until, snapshot.nodes[at]->index, snapshot.track},
                true);
    return added;
}

Profile ProfileBuilder::finish(std::vector<uint64_t>& serials) && {
    std::vector<uint32_t> order(profile_.threads.size()), numbers(order.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(),
              [&](uint32_t left, uint32_t right) { return serials_[left] < serials_[right]; });
    std::vector<Thread> threads;
    for (uint32_t thread : order) {
        serials.push_back(serials_[thread]);
        numbers[thread] = uint32_t(threads.size());
        threads.push_back(std::move(profile_.threads[thread]));
    }
    profile_.threads = std::move(threads);
    for (Entry& entry : profile_.entries) entry.thread = numbers[entry.thread];
    for (Event& event : profile_.events) event.thread = numbers[event.thread];
    return std::move(profile_);
}

}  // namespace scopeline::detail
