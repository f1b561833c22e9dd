// Nests the slices of an imported trace, and computes their statistics.
#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "format/reader/input_shapes.hpp"
#include "profile/analysis/borrowed_time.hpp"
#include "profile/losses.hpp"

namespace scopeline::detail {

struct NestedSlice {
    int64_t start;
    int64_t end;
    uint32_t name;  // a position in the tree's names
    uint32_t category;
    uint32_t shape;
    bool is_open;  // it lasts until `end`, or until the slice around it ends
    bool can_have_children;
    bool is_launch;  // a call into the GPU's runtime
};

class SliceTree {
  public:
    SliceTree(Profile& profile, const std::vector<std::string>& names, bool keep_events)
        : profile_(profile), names_(names), keeps_events_(keep_events), running_(names.size()) {}

    // A thread uses track 0 or later ones, never both. Each track's slices come in order of start,
    // longest first.
    void begin_thread(uint32_t thread, BorrowedTime borrowed);
    void next_track();
    int64_t add(const NestedSlice& slice);  // returns its end
    // The GPU time that the latest slice queued. Returns the entry that gets it.
    uint32_t attribute(int64_t launched);
    void end_thread();

    const TimesByShape& times_by_shape() const { return by_shape_; }

  private:
    static constexpr int recent_bits = 12;

    struct Frame {
        int64_t start, end;
        uint32_t name, entry, shape;
        bool is_open, can_have_children, is_launch;
        std::optional<Loss> overflow;
        Coverage children;
        std::optional<int64_t> gpu_total;
        int64_t gpu_self = 0;
        int64_t borrowed_below = 0;
    };

    struct Child {
        uint32_t category;
        uint32_t entry;
    };

    struct RecentChild {
        uint64_t key = 0;
        Child child{none, none};
    };

    static size_t recent_place_of(uint64_t key) {
        return key * 0x9e3779b97f4a7c15 >> (64 - recent_bits);
    }
    uint32_t recent_entry_for(uint32_t parent_entry, const NestedSlice& slice);
    uint32_t entry_for(uint32_t parent_entry, const NestedSlice& slice, bool may_add);
    ShapeEntry& times_of(uint64_t key);
    void close();

    Profile& profile_;
    const std::vector<std::string>& names_;
    const bool keeps_events_;
    uint32_t thread_ = none, track_ = 0;
    std::vector<Frame> stack_;
    Coverage tracked_;
    std::vector<std::pair<int64_t, int64_t>> task_roots_;  // not yet in order of start
    std::vector<uint32_t> running_;                        // by name: how many are on the stack
    std::unordered_multimap<uint64_t, Child> children_;  // of this thread, by parent entry and name
    std::vector<RecentChild> recent_ = std::vector<RecentChild>(1 << recent_bits);
    BorrowedTime borrowed_;
    TimesByShape by_shape_;
    std::vector<std::pair<uint64_t, ShapeEntry*>> recent_shapes_{1 << recent_bits};
    int64_t all_time_ = 0;
};

}  // namespace scopeline::detail
