#include "format/reader/slice_tree.hpp"

#include <algorithm>
#include "format/reader/limits.hpp"

namespace scopeline::detail {
namespace {

constexpr uint32_t overflow_entry = none - 1;  // "(other)" is a parent only, with no entry

}  // namespace

void SliceTree::begin_thread(uint32_t thread, BorrowedTime borrowed) {
    borrowed_ = std::move(borrowed);
    children_ = decltype(children_)();
    tracked_ = {};
    task_roots_.clear();
    thread_ = thread;
    track_ = 0;
}

void SliceTree::next_track() {
    while (!stack_.empty()) close();
    ++track_;
}

int64_t SliceTree::add(const NestedSlice& slice) {
    // A slice that outlasts the one that it starts in is that one's sibling.
    while (!stack_.empty()) {
        const Frame& above = stack_.back();
        if (above.can_have_children &&
            is_inside(slice.start, slice.is_open ? slice.start : slice.end, above.end))
            break;
        close();
    }
    std::optional<Loss> overflow;
    uint32_t parent = none;
    int64_t end = slice.end;
    if (!stack_.empty()) {
        Frame& above = stack_.back();
        end = std::min(end, above.end);
        above.children.add(slice.start, end);
        overflow = stack_.size() >= trace_limits::slice_depth ? Loss::depth : above.overflow;
        parent = above.entry;
    } else if (track_ == 0) {
        tracked_.add(slice.start, slice.end);
    } else {
        task_roots_.emplace_back(slice.start, slice.end);
    }
    uint32_t entry = overflow ? none : recent_entry_for(parent, slice);
    if (entry == none) {
        overflow = overflow.value_or(Loss::paths);
        entry = entry_for(overflow_entry, slice, true);
    }
    ++running_[slice.name];
    // In place: copying a structure whose fields were just stored stalls the processor.
    Frame& frame = stack_.emplace_back();
    frame.start = slice.start;
    frame.end = end;
    frame.name = slice.name;
    frame.entry = entry;
    frame.shape = slice.shape;
    frame.is_open = slice.is_open;
    frame.can_have_children = slice.can_have_children;
    frame.is_launch = slice.is_launch;
    if (overflow) frame.overflow = *overflow;
    return end;
}

void SliceTree::end_thread() {
    next_track();
    std::sort(task_roots_.begin(), task_roots_.end());
    for (const auto& [start, end] : task_roots_) tracked_.add(start, end);
    profile_.threads[thread_].tracked = tracked_.covered();
}

// An entry belongs to one thread, so the roots are all that two threads could confuse.
uint32_t SliceTree::recent_entry_for(uint32_t parent_entry, const NestedSlice& slice) {
    const uint64_t key = pair_key(parent_entry, slice.name);
    RecentChild& recent = recent_[recent_place_of(key)];
    if (recent.key != key || recent.child.category != slice.category || parent_entry == none ||
        recent.child.entry == none) {
        const bool may_add = profile_.entries.size() < trace_limits::entries;
        recent = {key, {slice.category, entry_for(parent_entry, slice, may_add)}};
    }
    return recent.child.entry;
}

uint32_t SliceTree::entry_for(uint32_t parent_entry, const NestedSlice& slice, bool may_add) {
    const uint64_t key = pair_key(parent_entry, slice.name);
    for (auto child = children_.find(key); child != children_.end() && child->first == key; ++child)
        if (child->second.category == slice.category) return child->second.entry;
    if (!may_add) return none;

    Paths& paths = profile_.paths;
    const uint32_t parent = parent_entry == none ? none
                            : parent_entry == overflow_entry
                                ? paths.intern(none, std::string(overflow_name))
                                : profile_.entries[parent_entry].path;
    const auto entry = uint32_t(profile_.entries.size());
    profile_.entries.push_back(
        {paths.intern(parent, names_[slice.name]), thread_, {}, slice.category});
    children_.emplace(key, Child{slice.category, entry});
    return entry;
}

// To the operator around the launch or, if there is none, to the launch itself.
uint32_t SliceTree::attribute(int64_t launched) {
    auto owner = stack_.rbegin();
    for (size_t steps = 0;
         owner->is_launch && owner + 1 != stack_.rend() && steps < trace_limits::slice_depth;
         ++steps)
        ++owner;
    owner->gpu_total = owner->gpu_total.value_or(0) + launched;
    owner->gpu_self += launched;
    if (keeps_events_)
        profile_.threads[thread_].launches.push_back(
            {stack_.back().start, launched, uint32_t(stack_.rend() - owner - 1)});
    return owner->entry;
}

ShapeEntry& SliceTree::times_of(uint64_t key) {
    auto& [known, times] = recent_shapes_[recent_place_of(key)];
    if (!times || known != key) known = key, times = &by_shape_[key];
    return *times;
}

void SliceTree::close() {
    const Frame& frame = stack_.back();
    Entry& entry = profile_.entries[frame.entry];
    Measure& measure = entry.measure;
    const int64_t duration = frame.end - frame.start;
    add_time(all_time_, duration);
    add_time(all_time_, frame.gpu_total.value_or(0));

    // Under "(other)" the path no longer shows recursion, so it is left out of the total here.
    const bool adds_to_total = --running_[frame.name] == 0 || !frame.overflow;
    if (adds_to_total) measure.total += duration;
    measure.self += duration - frame.children.covered();
    if (frame.is_open) {
        ++measure.open;
    } else {
        measure.finished.add(duration);
        measure.first_end = std::min(measure.first_end, frame.end);
    }
    const int64_t borrowed = std::max(borrowed_.within(frame.start, frame.end, names_[frame.name]),
                                      frame.borrowed_below);
    if (frame.gpu_total || borrowed > 0) {
        const int64_t time = frame.gpu_total.value_or(0) + borrowed;
        add_time(all_time_, borrowed);
        measure.gpu.finished.add(time);
        measure.gpu.self += frame.gpu_self;
        if (adds_to_total) measure.gpu.total += time;
        if (stack_.size() > 1) {
            Frame& above = stack_[stack_.size() - 2];
            above.gpu_total = above.gpu_total.value_or(0) + frame.gpu_total.value_or(0);
            above.borrowed_below += borrowed;
        }
    }
    if (frame.shape != none && !frame.is_open) {
        ShapeEntry& times = times_of(pair_key(frame.name, frame.shape));
        times.host.add(duration);
        if (frame.gpu_total) times.gpu.add(*frame.gpu_total);
    }
    if (frame.overflow) count_loss(profile_, *frame.overflow, 1);
    if (keeps_events_)
        profile_.events.push_back({frame.start, duration, entry.path, thread_, track_,
                                   frame.is_open, profile_.threads[thread_].stream,
                                   entry.category});
    stack_.pop_back();
}

}  // namespace scopeline::detail
