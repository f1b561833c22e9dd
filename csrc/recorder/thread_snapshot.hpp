// Copies one window's statistics out of a thread's log, while that thread goes on writing.
#pragma once

#include "recorder/thread_log.hpp"

namespace scopeline::detail {

// A node's part in a window.
struct NodeInWindow : NodeSnapshot {
    Ticks lifetime_total = 0;
    uint64_t open_at_start = 0;
    Ticks open_at_start_since = 0;               // of the call on the active stack, if any
    Ticks before_step = 0, in_running_step = 0;  // the parts of the total that no step has
    bool predates = false;   // its only calls were open before anyone asked for a recording
    bool is_hidden = false;  // from a guard: it is another's, or lies around it
    bool is_own_guard = false;
};

// A copy of the spans that end before number `end`.
struct KeptSpans {
    uint64_t end;
    std::vector<SpanCopy> spans;
};

struct ThreadSnapshot {
    // Those that ran in the window and all above them, in order of index. The root comes first.
    std::vector<const Node*> nodes;
    std::vector<NodeInWindow> values;  // in the same order
    Ticks start = 0;
    Ticks window_start = 0;          // earlier, if the log took over from another since
    bool leaves_out_others = false;  // guards' nodes
    uint32_t track = 0;              // of the active stack
    uint64_t first_event = 0;
    uint64_t end_event = 0;
    Losses losses{};
    std::vector<std::shared_ptr<const KeptSpans>> kept;  // of slow steps, oldest first

    // `none` if that node was not read.
    uint32_t position_of(uint32_t index) const;
    uint32_t parent_of(size_t at) const { return position_of(nodes[at]->parent->index); }
};

struct ReadOptions {
    // The present, for a thread that stands still. Otherwise each open call is aged as it is read,
    // children before parents, so that no child comes out longer than its parent.
    std::optional<Ticks> time;
    bool thread_ended = false;
    // The window that has taken this one's place. Each call then counts in exactly one of the two.
    Window* next = nullptr;
};

// Under the lock of the open sessions.
ThreadSnapshot read_thread(const ThreadLog& log, const Window& window, const ReadOptions& options);
// Marks what is another guard's, and the scopes around guards. Among requests, Python's work
// that is nobody's is that of some other request too.
void hide_from_guard(ThreadSnapshot& snapshot, const GuardView& view, bool is_among_requests);
// The nodes that may have open calls, with all that they have counted.
ThreadSnapshot read_open_calls(const ThreadLog& log);
// Since the start of the recording, by index, and quick enough for every step.
void read_totals(const ThreadLog& log, Ticks time, std::vector<Ticks>& totals);

}  // namespace scopeline::detail
