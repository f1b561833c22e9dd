#include "profile/slice_tree.hpp"

#include <algorithm>

namespace scopeline::detail {
namespace {

constexpr uint32_t overflow_entry = none - 1;  // "(other)" is a parent only, with no entry

}  // namespace

void SliceTree::begin_thread(uint32_t thread) {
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

int64_t SliceTree::add(NestedSlice slice) {
    // A slice that outlasts the one that it starts in is that one's sibling.
    while (!stack_.empty()) {
        const NestedSlice& above = stack_.back().slice;
        if (above.can_have_children &&
            is_inside(slice.start, slice.is_open ? slice.start : slice.end, above.end))
            break;
        close();
    }
    std::optional<Loss> overflow;
    uint32_t parent = none;
    if (!stack_.empty()) {
        Frame& above = stack_.back();
        slice.end = std::min(slice.end, above.slice.end);
        above.children.add(slice.start, slice.end);
        overflow = stack_.size() >= limits_.depth ? Loss::depth : above.overflow;
        parent = above.entry;
    } else if (track_ == 0) {
        tracked_.add(slice.start, slice.end);
    } else {
        task_roots_.emplace_back(slice.start, slice.end);
    }
    uint32_t entry =
        overflow ? none : entry_for(parent, slice, profile_.entries.size() < limits_.entries);
    if (entry == none) {
        overflow = overflow.value_or(Loss::paths);
        entry = entry_for(overflow_entry, slice, true);
    }
    ++running_[slice.name];
    stack_.push_back({slice, entry, overflow});
    if (slice.launched) attribute(*slice.launched);
    return slice.end;
}

void SliceTree::end_thread() {
    next_track();
    std::sort(task_roots_.begin(), task_roots_.end());
    for (const auto& [start, end] : task_roots_) tracked_.add(start, end);
    profile_.threads[thread_].tracked = tracked_.covered();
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
void SliceTree::attribute(int64_t launched) {
    auto owner = stack_.rbegin();
    for (size_t steps = 0;
         owner->slice.is_launch && owner + 1 != stack_.rend() && steps < limits_.depth; ++steps)
        ++owner;
    owner->gpu_total = owner->gpu_total.value_or(0) + launched;
    owner->gpu_self += launched;
}

void SliceTree::close() {
    const Frame& frame = stack_.back();
    const NestedSlice& slice = frame.slice;
    Entry& entry = profile_.entries[frame.entry];
    Measure& measure = entry.measure;
    const int64_t duration = slice.end - slice.start;
    add_time(all_time_, duration);
    add_time(all_time_, frame.gpu_total.value_or(0));

    // Under "(other)" the path no longer shows recursion, so it is left out of the total here.
    const bool adds_to_total = --running_[slice.name] == 0 || !frame.overflow;
    if (adds_to_total) measure.total += duration;
    measure.self += duration - frame.children.covered();
    if (slice.is_open) {
        ++measure.open;
    } else {
        measure.finished.add(duration);
        measure.first_end = std::min(measure.first_end, slice.end);
    }
    if (frame.gpu_total) {
        measure.gpu.finished.add(*frame.gpu_total);
        measure.gpu.self += frame.gpu_self;
        if (adds_to_total) measure.gpu.total += *frame.gpu_total;
        if (stack_.size() > 1) {
            std::optional<int64_t>& above = stack_[stack_.size() - 2].gpu_total;
            above = above.value_or(0) + *frame.gpu_total;
        }
    }
    if (frame.overflow) count_loss(profile_, *frame.overflow, 1);
    if (keeps_events_)
        profile_.events.push_back({slice.start, duration, entry.path, thread_, track_,
                                   slice.is_open, profile_.threads[thread_].stream});
    stack_.pop_back();
}

}  // namespace scopeline::detail
