// Entering and leaving a scope that the thread has seen before. The C ABI and the Python guard both
// inline this. Whatever is unusual makes it return false with nothing changed.
#pragma once

#include "recorder/node.hpp"

namespace scopeline::detail {

struct ChildTable {
    Node** slots = nullptr;
    uint64_t mask = 0;

    Node*& slot(const Node* parent, uint64_t id) const {
        return slots[(id + reinterpret_cast<uintptr_t>(parent)) >> 6 & mask];
    }

    Node* find(const Node* parent, uint64_t id) const {
        Node* node = slot(parent, id);
        while (node && SCOPELINE_UNLIKELY(node->id != id || node->parent != parent))
            node = node->next_in_slot;
        return node;
    }
};

struct Span {
    Relaxed<Ticks> start;
    Relaxed<Ticks> end;
    Relaxed<uint64_t> place;  // the track above the node's index
    Relaxed<uint64_t> call;   // the outermost call elsewhere that it is part of, if any
};

constexpr uint32_t piece_bit = 1u << 31;  // of a place: its call goes on in a later span

struct RingCursor {
    Relaxed<uint64_t> written;
    uintptr_t span_zero = 0;  // where span number 0 would lie, were this lap's spans numbered on
    uint64_t lap_end = 0;
    uint64_t capacity = 0;

    [[gnu::always_inline]] void append(Ticks start, Ticks finish, uint64_t place, uint64_t call) {
        // A reader that sees any of these stores must also see the count that precedes them.
        std::atomic_thread_fence(std::memory_order_release);
        const uint64_t number = written.own();
        Span* span = reinterpret_cast<Span*>(span_zero + number * sizeof(Span));
        span->start = start;
        span->end = finish;
        span->place = place;
        span->call = call;
        written.release(number + 1);
        if (SCOPELINE_UNLIKELY(number + 1 == lap_end)) {
            lap_end += capacity;
            span_zero -= capacity * sizeof(Span);
        }
    }
};

enum class Gate : uint8_t {
    stale,  // the thread must look at the registry again; any thread may set this
    fast,
    slow,  // up to date, but the clock is not the counter, or scopes go to NVTX
};

class Host;

struct HotState {
    static constexpr uint64_t no_context = 0;

    Relaxed<Gate> gate{Gate::stale};
    // The interpreter changes this word whenever the running task may have changed.
    Relaxed<const uint64_t*> context_word{&no_context};
    uint64_t context_seen = 0;
    void* plain_thread = nullptr;  // the host's thread, while it is outside any event loop
    Relaxed<Node*> current;
    ChildTable children;
    RingCursor ring;
    Relaxed<uint64_t> track;  // shifted into place for Span::place
    uint64_t outer_call = 0;  // as Span::call
    Owner token_salt = 0;

    bool detours = false;    // Python scopes must ask the runtime: they may have GPU or NVTX work
    bool describes = false;  // a session wants operators' shapes or sizes
    bool counts_work = false, follows_tensors = false;
    Node* floor = nullptr;
    Relaxed<Host*> host;
    uint64_t serial = 0;  // of this log; never reused
    uint64_t thread = 0;  // the serial of its thread's first log in this recording
    uint64_t call_salt = 0;

    // The session in which a guard is only a scope, as last worked out, and for which claim.
    uint64_t cover = 0;
    Claim covered_claim = UINT64_MAX;

    [[gnu::always_inline]] bool is_fast() const { return gate.is<Gate::fast>(); }
    bool same_context() const { return *context_word == context_seen; }
    bool is_covered() const { return static_cast<Node*>(current)->claim == covered_claim; }

    // A call's number is its start, set apart from those of other stacks.
    uint64_t salt_for(uint64_t on_track) const { return mixed(mixed(1, thread), on_track); }
    static uint64_t call_number(Ticks start, uint64_t salt) {
        return (start + salt) | uint64_t{1} << 63;
    }
    // For a node on the active stack.
    uint64_t call_at(const Node& node) const {
        const Node* outermost = node.outermost;
        if (!outermost) return outer_call;
        return outermost->owner & slow_exit_bit && outermost->mark.call
                   ? outermost->mark.call
                   : call_number(outermost->start, call_salt);
    }

    template <class Clock>
    [[gnu::always_inline]] bool try_enter(uint64_t id, Owner owner, Clock clock) {
        Node* node = children.find(current, id);
        if (SCOPELINE_UNLIKELY(!node)) return false;
        node->owner = owner;
        current.release(node);
        node->start = clock();
        return true;
    }

    template <class Clock>
    bool try_enter_under(const Parent& parent, uint64_t id, Owner owner, Clock clock) {
        Node* link = children.find(current, parent.link_id());
        Node* node = link ? children.find(link, id) : nullptr;
        if (SCOPELINE_UNLIKELY(!node)) return false;
        node->owner = owner | slow_exit_bit;
        node->call_id = id;
        node->carried = 0;
        node->leads = node->mark.call = 0;
        node->has_gpu_scope = false;
        node->call_below = std::exchange(outer_call, parent.call);
        current.release(node);
        node->start = clock();
        return true;
    }

    // Whether its call was given a parent, and so has a link between it and the call below.
    bool is_linked(const Node& node) const { return node.parent->is_link && node.parent != floor; }

    bool try_exit_linked(Node* node, Owner owner, Ticks end) {
        const bool usual = node->owner == (owner | slow_exit_bit) &&
                           node->kind == Node::Kind::scope && is_linked(*node) && !node->carried &&
                           !node->leads && !node->mark.call && !node->has_gpu_scope;
        if (!usual || !try_exit(node, end)) return false;
        current.release(node->parent->parent);
        outer_call = node->call_below;
        return true;
    }

    // The caller has checked that `node` is current, and is the call that ends.
    [[gnu::always_inline]] bool try_exit(Node* node, Ticks end) {
        const Ticks start = node->start.own();
        if (SCOPELINE_UNLIKELY(!node->is_usual(end - start))) return false;
        current.release(node->parent);
        node->add_usual_call(end - start);
        ring.append(start, end, track.own() | node->index, outer_call);
        return true;
    }
};

}  // namespace scopeline::detail

extern "C" {
// The library's only thread-local variable: glibc has little static TLS to spare. Never null.
[[gnu::visibility("default"),
  gnu::tls_model(
      "initial-exec")]] extern __thread scopeline::detail::HotState* scopeline_private_thread;
}
