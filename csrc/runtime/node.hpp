// One path in one thread's call tree. Only that thread writes to it, unless a field says otherwise.
//
// A path is open at most once on a stack, so the chain from the current node to the root is the
// stack, and a node holds the state of its open call.
#pragma once

#include <string_view>
#include <utility>

#include "runtime/counter.hpp"
#include "runtime/relaxed.hpp"

namespace scopeline::detail {

__extension__ typedef unsigned __int128 Wide;

enum class Language : uint8_t { native, python };

// There is no table of names: the id is a hash of the text, which a tree copies on first sight.
struct Name {
    uint64_t id;
    std::string_view text;
    Language language;
};

// Tells calls of one name apart: the address of a Python frame, or a token.
using Owner = uintptr_t;
constexpr Owner slow_exit_bit = 1;  // spoils the hot path's comparison
constexpr Owner token_bit = 2;      // not a Python frame

// The part of the histogram's scale that a node has needed so far.
struct Buckets {
    uint32_t first;
    uint32_t count;
    Relaxed<uint64_t>* calls;
};

struct alignas(64) Node {
    enum class Kind : uint8_t {
        scope,
        overflow,  // takes the calls past a limit
        floor,     // the bottom of a stack: the root, or a task's start under its creator's scope
    };

    // The hot path touches only the first two cache lines.
    uint64_t id = 0;
    Node* parent = nullptr;
    Node* next_in_slot = nullptr;
    Relaxed<Owner> owner{slow_exit_bit};
    Relaxed<Ticks> start;        // 0 unless open on the active stack
    Relaxed<uint64_t> sequence;  // twice the finished calls; odd during an update
    Relaxed<Ticks> sum;
    Relaxed<uint64_t> squares_low, squares_high;
    Relaxed<Ticks> min{UINT64_MAX}, max;
    Relaxed<uint64_t>* bucket_calls = nullptr;  // the writer's copy of `buckets`
    uint32_t first_bucket = 0, bucket_count = 0;
    uint32_t index = 0;

    // total = sum + adjustment + parked * now + the age of the open call
    Relaxed<uint64_t> slow_sequence;  // odd during any update off the hot path
    Relaxed<Ticks> adjustment;
    Relaxed<uint64_t> parked;     // open on the stacks of waiting tasks
    Relaxed<uint64_t> nested;     // open inside an overflow call
    Relaxed<uint64_t> suspended;  // open in generators that have yielded
    Relaxed<Ticks> first_end;
    Relaxed<const Buckets*> buckets;

    // Written by other threads, to which a generator has moved.
    std::atomic<uint64_t> resumed_elsewhere{0};
    Relaxed<Ticks> ended_elsewhere_start, ended_elsewhere_at;

    // The open call's, and valid only if its owner has slow_exit_bit.
    uint64_t call_id = 0;
    Ticks carried = 0;
    bool leads = false;

    Kind kind = Kind::scope;
    Language language = Language::native;
    uint16_t depth = 0;
    std::string_view name;
    const Node* older = nullptr;
    Node* overflow = nullptr;
    Node* task_floor = nullptr;

    // `slot` is the duration's place in bucket_calls.
    void add_call(Ticks duration, uint32_t slot, Ticks start_after) {
        const uint64_t before = sequence;
        sequence = before + 1;
        std::atomic_thread_fence(std::memory_order_release);
        start = start_after;
        sum += duration;
        const Wide squares = (Wide{squares_high} << 64 | squares_low) + Wide{duration} * duration;
        squares_low = uint64_t(squares);
        squares_high = uint64_t(squares >> 64);
        if (SCOPELINE_UNLIKELY(duration < min)) min = duration;
        if (SCOPELINE_UNLIKELY(duration > max)) max = duration;
        bucket_calls[slot] += 1;
        sequence.release(before + 2);
    }

    // Parked calls count from `time` on.
    void clear_statistics(Ticks time) {
        for (auto* field : {&sequence, &sum, &squares_low, &squares_high, &max}) *field = 0;
        min = UINT64_MAX;
        adjustment = 0 - parked * time;
        const Buckets* known = buckets;
        for (uint32_t at = 0; known && at < known->count; ++at) known->calls[at] = 0;
        bucket_count = 0;  // sends the next exit down the slow path, which sets first_end
    }
};

// Makes the changes to a node during its lifetime one change to readers.
class SlowUpdate {
  public:
    explicit SlowUpdate(Node& node) : node_(node) {
        node.slow_sequence += 1;
        std::atomic_thread_fence(std::memory_order_release);
    }
    ~SlowUpdate() { node_.slow_sequence.release(node_.slow_sequence + 1); }
    SlowUpdate(const SlowUpdate&) = delete;
    SlowUpdate& operator=(const SlowUpdate&) = delete;

  private:
    Node& node_;
};

}  // namespace scopeline::detail
