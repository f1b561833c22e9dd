// Two events around one call. A pair goes from its context's pool to the scope's thread, then
// through a queue to the poller, and back; only one of them holds it at a time.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "base/ticks.hpp"
#include "cuda/driver.hpp"

namespace scopeline::detail {

struct Node;
struct ThreadLog;

namespace cuda {

class Context;

// The call, as the runtime knows it.
struct Subject {
    std::shared_ptr<const ThreadLog> log;  // keeps the node alive
    const Node* node = nullptr;
    // Copies, so that the poller leaves alone the cache lines that the thread is writing.
    uint64_t serial = 0, node_key = 0;
    uint32_t track = 0;
    Ticks host_start = 0, host_end = 0;
    uint64_t start_order = 0, end_order = 0;  // among the thread's records
    uint64_t inputs_key = 0;                  // 0 unless the call was described
    bool is_only_phase = false;               // only automatic sessions want it
};

// Of the end event, on the host's clock.
struct Position {
    Ticks anchor;
    double nanoseconds_after;
};

struct StreamKey {
    StreamHandle handle = nullptr;
    uint64_t thread = 0;  // for the per-thread default stream

    bool operator==(const StreamKey& other) const {
        return handle == other.handle && thread == other.thread;
    }
    bool operator<(const StreamKey& other) const {
        return std::pair(handle, thread) < std::pair(other.handle, other.thread);
    }
};

struct Pair {
    enum class Recorded { both, start_only, failed };

    Context* context;
    EventHandle start, end;
    Pair* next = nullptr;

    StreamKey stream{};
    Pair* parent = nullptr;  // on the same stream, so it is queued behind this one
    Recorded recorded = Recorded::both;
    Subject subject{};      // empty if nobody waits for the result
    uint64_t sequence = 0;  // among all pairs with a subject

    Skip skip = Skip::no;
    int64_t duration = 0, children = 0;  // nanoseconds
    std::optional<Position> position{};
};

// First in, first out. It never allocates.
class PairQueue {
  public:
    Pair* front() const { return first_; }

    void push(Pair* pair) {
        pair->next = nullptr;
        (first_ ? last_->next : first_) = pair;
        last_ = pair;
    }

    Pair* pop() {
        Pair* pair = first_;
        if (pair) first_ = pair->next;
        return pair;
    }

    void take_all(PairQueue& other) {
        if (!other.first_) return;
        (first_ ? last_->next : first_) = other.first_;
        last_ = other.last_;
        other.first_ = nullptr;
    }

  private:
    Pair* first_ = nullptr;
    Pair* last_ = nullptr;
};

}  // namespace cuda
}  // namespace scopeline::detail
