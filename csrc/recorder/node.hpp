// One path in one thread's call tree. Only that thread writes to it, unless a field says otherwise.
//
// A path is open at most once on a stack, so the chain from the current node to the root is the
// stack, and a node holds the state of its open call.
#pragma once

#include <algorithm>
#include <string_view>
#include <utility>

#include "base/hash.hpp"
#include "base/relaxed.hpp"
#include "base/ticks.hpp"
#include "profile/buckets.hpp"
#include "profile/roles.hpp"
#include "recorder/parents.hpp"

namespace scopeline::detail {

// An automatic scope is a Python one that the program did not ask for.
enum class Language : uint8_t { native, python, automatic };

enum class Device : uint8_t { inherited, cpu, cuda };

// There is no table of names: the id is a hash of the text, which a tree copies on first sight.
struct Name {
    uint64_t id;
    std::string_view text;
    Language language;
    std::string_view category{};  // see profile/roles.hpp
    uint64_t guard = 0;           // set for an outermost guard, which gets a node of its own
};

[[gnu::always_inline]] inline Name name_from(std::string_view text, Language language,
                                             std::string_view category = {}) {
    const uint64_t hash = (hash_of_text(text) ^ uint64_t(language)) +
                          (category.empty() ? 0 : 3 * hash_of_text(category));
    return {hash | uint64_t{1} << 63, text, language, category};
}

// Tells calls of one name apart: the address of a Python frame, or a token.
using Owner = uintptr_t;
constexpr Owner slow_exit_bit = 1;     // spoils the hot path's comparison
constexpr Owner token_bit = 2;         // not a Python frame
constexpr Owner exit_stack_owner = 4;  // of all calls that an ExitStack enters

// The part of the histogram's scale that a node has needed so far.
struct Buckets {
    uint32_t first;
    uint32_t count;
    Relaxed<uint64_t>* calls;
};

// What cannot be had by subtracting an earlier reading from a later one.
struct Extremes {
    Relaxed<Ticks> min{UINT64_MAX}, max, first_end;

    void add(Ticks duration, Ticks end) {
        if (min == UINT64_MAX) first_end = end;
        min = std::min<Ticks>(min, duration);
        max = std::max<Ticks>(max, duration);
    }
};

// What tells an outermost call from all others. Until it has a mark, its start does.
struct CallMark {
    uint64_t call = 0;
    Ticks began = 0;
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
    Relaxed<uint64_t> squares_low;
    // A duration under usual_min + usual_range is no record in any window, has its bucket, and
    // squares in 64 bits.
    Ticks usual_min = UINT64_MAX;
    Ticks usual_range = 0;
    uintptr_t bucket_zero = 0;  // where the count would lie, were latest_bucket 0
    // The latest call's, which the next call adds to the histogram. A store whose address depends
    // on the clock would hold up every load behind it, and cost more than all the rest.
    Relaxed<uint32_t> latest_bucket;  // plus bucket_bias, which saves taking it off
    uint32_t index = 0;
    Relaxed<uint64_t> squares_high;
    Ticks usual_max = 0;
    Claim claim = 0;

    // total = sum + adjustment + parked * now + the age of the open call
    Relaxed<uint64_t> slow_sequence;  // odd during any update off the hot path
    Relaxed<Ticks> adjustment;
    Relaxed<uint64_t> parked;     // open on the stacks of waiting tasks
    Relaxed<uint64_t> nested;     // open inside an overflow call
    Relaxed<uint64_t> suspended;  // open in generators that have yielded
    uint64_t era = 0;             // in which it last changed: see Baselines
    Relaxed<const Buckets*> buckets;

    // Written by other threads, to which a generator has moved.
    std::atomic<uint64_t> resumed_elsewhere{0};
    Relaxed<Ticks> ended_elsewhere_start, ended_elsewhere_at;

    // The open call's, and valid only if its owner has slow_exit_bit.
    uint64_t call_id = 0;
    Ticks carried = 0;
    uint64_t leads = 0;
    CallMark mark;
    uint64_t call_below = 0;
    bool has_gpu_scope = false;

    // Of the latest call, for the tasks that it creates.
    Device device = Device::inherited;
    bool has_given_stream = false;

    Kind kind = Kind::scope;
    Language language = Language::native;
    bool is_listed_as_waiting = false;
    // A floor whose children are filed under `trail`. It may lie in the middle of a stack.
    bool is_link = false;
    bool is_guard = false;  // an outermost one
    bool is_top = false;    // a floor with no scope around it, other than such a guard
    uint16_t depth = 0;
    // The outermost scope around it on its stack, or itself. A guard is none: it has its claim.
    Node* outermost = nullptr;
    uint64_t name_id = 0;  // `id`, but for a guard
    uint64_t key = 0;      // a hash of the thread and the path, which outlasts the tree
    std::string_view name, category;
    Extremes extremes;
    const Trail* trail = nullptr;  // a scope's own, once it is offered; only its thread reads that
    const Node* older = nullptr;
    const Node* much_older = nullptr;  // whose index is this one's less its lowest bit
    Node* overflow = nullptr;
    Node* task_floor = nullptr;
    const void* nvtx_label = nullptr;

    bool is_automatic() const {
        return language == Language::automatic || role_in(category) == roles::phase;
    }

    bool is_top_guard() const { return is_guard && parent->is_top; }
    // Another guard tells which scopes lie around it.
    bool matters_to(const GuardView& view) const {
        return view.shows(claim) || (is_guard && !parent->is_top);
    }
    uint64_t place_key() const { return key ^ claim; }
    Name as_name() const {
        return {name_id, name, language, category, is_guard ? guard_of(claim) : 0};
    }

    bool is_usual(Ticks duration) const { return duration - usual_min < usual_range; }

    void make_usual(Ticks duration) {
        usual_min = std::min(usual_min, duration);
        usual_max = std::max(usual_max, duration);
        limit_usual(UINT32_MAX);
    }

    void limit_usual(Ticks longest) {
        if (usual_min > usual_max) return;
        usual_range =
            ticks_between(usual_min, std::min<Ticks>({usual_max, longest, UINT32_MAX}) + 1);
    }

    // Its next call then ends off the hot path.
    void forget_usual() { usual_min = UINT64_MAX, usual_max = usual_range = 0; }

    [[gnu::always_inline]] void add_usual_call(Ticks duration) {
        count_latest_bucket();
        sequence += 1;
        std::atomic_thread_fence(std::memory_order_release);
        start = 0;
        sum += duration;
        uint64_t squares;
        if (SCOPELINE_UNLIKELY(
                __builtin_add_overflow(squares_low.own(), duration * duration, &squares)))
            squares_high += 1;
        squares_low = squares;
        latest_bucket = bucket_of(int64_t(duration)) + bucket_bias;
        std::atomic_thread_fence(std::memory_order_release);
        sequence += 1;
    }

    // During a SlowUpdate, with the histogram wide enough.
    void add_any_call(Ticks duration, Ticks end) {
        if (sequence != 0) count_latest_bucket();
        latest_bucket = bucket_of(int64_t(duration)) + bucket_bias;
        sequence += 2;
        sum += duration;
        const Wide squares = (Wide{squares_high} << 64 | squares_low) + Wide{duration} * duration;
        squares_low = uint64_t(squares);
        squares_high = uint64_t(squares >> 64);
        extremes.add(duration, end);
    }

    [[gnu::always_inline]] void count_latest_bucket() {
        *reinterpret_cast<Relaxed<uint64_t>*>(bucket_zero + latest_bucket * sizeof(uint64_t)) += 1;
    }
};

// `step(so_far, name)` for each name of its path, from the outermost.
template <class Value, class Step>
Value along(const Node& node, Value root, Step step) {
    if (!node.parent) return root;
    if (node.is_link)
        return along(node.trail, std::move(root), [&](Value above, const Trail& one) {
            return step(std::move(above), std::string_view(one.name));
        });
    Value above = along(*node.parent, std::move(root), step);
    return node.kind == Node::Kind::floor ? above : step(std::move(above), node.name);
}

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
