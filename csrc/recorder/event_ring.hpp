// The latest spans of one thread. The writer never waits for a reader: it overwrites, and the
// reader discards what may have been overwritten under it.
#pragma once

#include <mutex>
#include <vector>

#include "recorder/hot_path.hpp"

namespace scopeline::detail {

struct SpanCopy {
    Ticks start;
    Ticks end;
    uint32_t node;
    uint32_t track;
    uint64_t call = 0;
    bool is_piece = false;
};

class EventRing {
  public:
    explicit EventRing(RingCursor& cursor);
    ~EventRing();

    // For the writer. Keeps the latest spans that fit; without memory, keeps the old size.
    void resize(size_t size);

    // For the writer, once it expects many spans. In a virtual machine each page's own fault takes
    // as long as hundreds of scopes, and is part of their time.
    void prepare_first_pages();

    // For any thread. The spans numbered from `first` up to `end` that are still there.
    std::vector<SpanCopy> copy(uint64_t first, uint64_t end) const;

    // For any thread. The latest spans that end at `time` or later. `is_all` says whether they are
    // all that did.
    std::vector<SpanCopy> copy_since(Ticks time, bool& is_all) const;

    // For any thread, once nobody will read again. A late write is still safe.
    void release_pages();

  private:
    void aim_cursor();
    uint64_t count_since(Ticks time, uint64_t end) const;  // a guess, as the writer goes on
    bool is_mapped() const { return spans_ != &only_span_; }

    RingCursor& cursor_;
    mutable std::mutex resizing_;
    Span only_span_;  // with it, size 0 needs no branch on the hot path
    Span* spans_ = &only_span_;
    size_t capacity_ = 1;  // one more than the size: the writer's next slot cannot be read
    uint64_t oldest_ = 0;
};

}  // namespace scopeline::detail
