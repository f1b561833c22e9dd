// An open call, taken off its stack or described apart from it.
#pragma once

#include <memory>
#include <vector>

#include "runtime/node.hpp"

namespace scopeline::detail {

struct ThreadLog;

struct Frame {
    Node* node = nullptr;
    uint64_t id = 0;
    Owner owner = 0;
    Ticks start = 0;
    Ticks carried = 0;    // time of the call before it was last suspended
    bool nested = false;  // inside an overflow call, whose node it shares
    bool leads = false;   // the guard that started the recording
};

// The frames of a decorated generator between a yield and the next step, outermost first.
struct SuspendedCall {
    std::shared_ptr<ThreadLog> log;  // keeps the frames' nodes alive
    uint64_t recording = 0;
    uint64_t reset = 0;
    std::vector<Frame> frames;
};

// Where a task was created. It means nothing to another thread or recording.
struct Place {
    uint64_t serial = 0;
    Node* node = nullptr;
};

// A guard keeps no state of its own, so its exit describes the call that it ends.
struct Exit {
    enum class Kind {
        // Paired with an entry, which may have come before the recording.
        paired,
        // The same, in a generator or coroutine, which may have left its task or thread and may
        // end below scopes that its caller has opened.
        resumable,
        // May have no entry at all.
        by_hand,
    };

    uint64_t id;  // 0 where the owner, a token, says it all
    Owner owner;
    Kind kind;
    bool (*frame_is_running)(Owner) = nullptr;
};

}  // namespace scopeline::detail
