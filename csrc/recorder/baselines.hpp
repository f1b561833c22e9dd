// Nodes count from the start of the recording. A session sees them through a window, and subtracts
// what each held as that opened. A thread saves those values just before it first changes a node,
// so a window costs in proportion to the paths that run in it, and not to all that are known.
#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "profile/losses.hpp"
#include "recorder/node_snapshot.hpp"

namespace scopeline::detail {

struct Counters {
    uint64_t events = 0;
    Losses losses{};
};

// Where one thread stood as one window opened.
class Baseline {
  public:
    struct Saved {
        const Node* node;
        NodeCopy unchanged;
        const Saved* older;
        Ticks start;
        Extremes extremes{};  // of the calls since

        Saved(const Node& of, const Saved* next, Ticks time)
            : node(&of), unchanged(of), older(next), start(time) {}
        NodeSnapshot before() const { return unchanged.at(start); }
    };

    const Ticks start;
    const uint32_t first_node;  // this and later ones began empty, within the window
    const Counters counters;
    const GuardView view;
    bool is_followed = false;

    Baseline(Ticks time, size_t nodes, const Counters& so_far, GuardView its_view)
        : start(time), first_node(uint32_t(nodes)), counters(so_far), view(std::move(its_view)) {}

    // For the thread. Null for a node that needs none.
    Saved* save(const Node& node);
    // For any thread.
    const Saved* newest() const { return newest_.acquire(); }

  private:
    std::unordered_map<const Node*, Saved> saved_;
    Relaxed<const Saved*> newest_;
};

// What a reset read of a thread that had not yet heard of it. That thread may have been in the
// middle of an exit, and its own baseline would leave that call out of both profiles.
struct Handover {
    Counters counters;
    std::unordered_map<const Node*, NodeSnapshot> busy;
};

// From a session's start, reset or resumption until its next stop, reset or pause.
struct Window {
    explicit Window(Ticks time, GuardView its_view = {}) : start(time), view(std::move(its_view)) {}

    const Ticks start;
    const GuardView view;
    // Both by a log's serial. A thread adds its baseline at its next scope, under the registry's
    // lock. The lock of the open sessions guards the other.
    std::unordered_map<uint64_t, std::shared_ptr<Baseline>> baselines;
    std::unordered_map<uint64_t, Handover> handovers;
};
using Windows = std::vector<std::shared_ptr<Window>>;

// Those of one thread, for the windows that are open.
class Baselines {
  public:
    // Under the registry's lock. The log has been at rest since each new window opened, or else
    // since `not_before`.
    void follow(const Windows& windows, uint64_t serial, size_t nodes, const Counters& counters,
                std::optional<Ticks> not_before);
    bool any_began_with_over(size_t nodes) const;
    // The part of the time from `start` to `end` that lies in every window.
    Ticks within_all(Ticks start, Ticks end) const;

    // Before any change to a node off the hot path. False without memory.
    bool prepare(Node& node) noexcept { return node.era == era_ || prepare_first_change(node); }
    // The same, before a call of that node is parked or suspended.
    void prepare_to_wait(Node& node) noexcept {
        prepare(node);
        if (!node.is_listed_as_waiting) list_as_waiting(node);
    }
    // For a node that is prepared. A call that is `late` may have ended before a window opened.
    void note_call(Node& node, Ticks duration, Ticks end, bool late);

    // For any thread. They may have open calls that are not on the active stack.
    std::vector<const Node*> waiting() const;

  private:
    bool prepare_first_change(Node& node) noexcept;
    void list_as_waiting(Node& node) noexcept;
    void begin_era();

    std::vector<std::shared_ptr<Baseline>> open_;
    uint64_t era_ = 1;            // a new window begins a new one
    std::vector<Node*> changed_;  // in this era
    mutable std::mutex waiting_mutex_;
    std::vector<Node*> waiting_;
};

}  // namespace scopeline::detail
