#include "format/reader/pairing.hpp"

#include <algorithm>
#include <utility>

namespace scopeline::detail {
namespace {

// The begins of one stack that wait for an end. Each step takes constant time, however deep it is.
class Waiting {
  public:
    explicit Waiting(size_t names) : nearest_(names, none) {}

    void push(uint32_t name, uint32_t row, size_t slice) {
        begins_.push_back(
            {name, std::exchange(nearest_[name], uint32_t(begins_.size())), row, slice});
    }

    // The nearest begin of that name or, given `none`, of any.
    Slice* pop(uint32_t name, RawTrace& trace) {
        if (name == none && !begins_.empty()) name = begins_.back().name;
        if (name == none || nearest_[name] == none) return nullptr;
        Begin& begin = begins_[nearest_[name]];
        nearest_[name] = begin.previous;
        begin.ended = true;
        Slice* slice = &trace.rows[begin.row].slices[begin.slice];
        while (!begins_.empty() && begins_.back().ended) begins_.pop_back();
        return slice;
    }

    void clear() {
        for (const Begin& begin : begins_) nearest_[begin.name] = none;
        begins_.clear();
    }

  private:
    struct Begin {
        uint32_t name;
        uint32_t previous;  // of the same name
        uint32_t row;
        size_t slice;
        bool ended = false;
    };

    std::vector<Begin> begins_;
    std::vector<uint32_t> nearest_;
};

}  // namespace

std::vector<uint32_t> pair_marks(RawTrace& trace) {
    std::vector<Mark> marks = std::move(trace.marks);
    std::stable_sort(marks.begin(), marks.end(), [](const Mark& left, const Mark& right) {
        return std::pair(left.stack, left.time) < std::pair(right.stack, right.time);
    });
    Waiting waiting(trace.texts.size());
    std::vector<uint32_t> strays;
    uint32_t stack = 0;
    for (size_t at = 0; at < marks.size(); ++at) {
        const Mark& mark = marks[at];
        if (at == 0 || mark.stack != marks[at - 1].stack) {
            waiting.clear();
            ++stack;
        }
        const Label& label = trace.labels[mark.label];
        TraceRow& row = trace.rows[label.row];
        if (mark.begins) {
            waiting.push(label.name, label.row, row.slices.size());
            row.slices.push_back({mark.time, never_ended, mark.label, row.is_async ? stack : 0});
        } else if (Slice* slice =
                       waiting.pop(trace.texts[label.name].empty() ? none : label.name, trace)) {
            slice->end = mark.time;
        } else {
            strays.push_back(mark.label);
        }
    }
    return strays;
}

}  // namespace scopeline::detail
