#include "recorder/event_ring.hpp"

#include <algorithm>
#include "os/memory.hpp"

namespace scopeline::detail {
namespace {

uint64_t oldest_kept(uint64_t written, size_t capacity) {
    return written - std::min<uint64_t>(written, capacity - 1);
}

}  // namespace

EventRing::EventRing(RingCursor& cursor) : cursor_(cursor) { aim_cursor(); }

void EventRing::aim_cursor() {
    const uint64_t lap_start = cursor_.written - cursor_.written % capacity_;
    cursor_.span_zero = reinterpret_cast<uintptr_t>(spans_) - lap_start * sizeof(Span);
    cursor_.lap_end = lap_start + capacity_;
    cursor_.capacity = capacity_;
}

EventRing::~EventRing() {
    if (is_mapped()) unmap_pages(spans_, capacity_ * sizeof(Span));
}

void EventRing::resize(size_t size) {
    const size_t capacity = size + 1;
    if (capacity == capacity_) return;
    Span* spans = &only_span_;
    if (size > 0) {
        spans = static_cast<Span*>(map_pages(capacity * sizeof(Span)));
        if (!spans) return;
    }

    const std::lock_guard lock(resizing_);
    const uint64_t written = cursor_.written;
    oldest_ = std::max(oldest_, oldest_kept(written, std::min(capacity, capacity_)));
    for (uint64_t number = oldest_; number < written; ++number) {
        const Span& from = spans_[number % capacity_];
        Span& to = spans[number % capacity];
        to.start = Ticks{from.start};
        to.end = Ticks{from.end};
        to.place = uint64_t{from.place};
        to.call = uint64_t{from.call};
    }
    if (is_mapped()) unmap_pages(spans_, capacity_ * sizeof(Span));
    spans_ = spans;
    capacity_ = capacity;
    aim_cursor();
}

void EventRing::prepare_first_pages() {
    if (is_mapped()) prepare_pages(spans_, std::min<size_t>(capacity_ * sizeof(Span), 64 << 10));
}

std::vector<SpanCopy> EventRing::copy(uint64_t first, uint64_t end) const {
    const std::lock_guard lock(resizing_);
    first = std::min(end, std::max({first, oldest_, oldest_kept(end, capacity_)}));
    std::vector<SpanCopy> copies(end - first);
    size_t slot = first % capacity_;
    for (SpanCopy& copy : copies) {
        const Span& span = spans_[slot];
        const uint64_t place = span.place;
        copy = {span.start,
                span.end,
                uint32_t(place) & ~piece_bit,
                uint32_t(place >> 32),
                span.call,
                bool(place & piece_bit)};
        if (++slot == capacity_) slot = 0;
    }
    std::atomic_thread_fence(std::memory_order_acquire);
    const uint64_t intact = std::clamp(oldest_kept(cursor_.written, capacity_), first, end);
    copies.erase(copies.begin(), copies.begin() + ptrdiff_t(intact - first));
    return copies;
}

uint64_t EventRing::count_since(Ticks time, uint64_t end) const {
    const std::lock_guard lock(resizing_);
    const uint64_t most = end - std::min(end, std::max(oldest_, oldest_kept(end, capacity_)));
    uint64_t count = 0;
    for (size_t slot = end % capacity_; count < most; ++count) {
        slot = (slot ? slot : capacity_) - 1;
        if (is_before(spans_[slot].end, time)) break;
    }
    return count;
}

std::vector<SpanCopy> EventRing::copy_since(Ticks time, bool& is_all) const {
    const uint64_t end = cursor_.written.acquire();
    for (uint64_t count = count_since(time, end) + 1;; count *= 8) {
        std::vector<SpanCopy> spans = copy(end - std::min(end, count), end);
        const auto first = std::find_if(spans.begin(), spans.end(),
                                        [&](auto& span) { return !is_before(span.end, time); });
        is_all = first != spans.begin() || spans.size() == end;
        if (!is_all && spans.size() == count) continue;
        spans.erase(spans.begin(), first);
        return spans;
    }
}

void EventRing::release_pages() {
    const std::lock_guard lock(resizing_);
    if (is_mapped()) discard_pages(spans_, capacity_ * sizeof(Span));
}

}  // namespace scopeline::detail
