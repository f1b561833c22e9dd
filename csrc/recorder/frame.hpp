// An open call, taken off its stack or described apart from it.
#pragma once

#include <memory>
#include <optional>
#include <vector>
#include "cuda/open_pair.hpp"
#include "recorder/node.hpp"

namespace scopeline::detail {

struct ThreadLog;

// Where a scope asks to be timed, beside the host, and where to be filed.
struct Target {
    enum class Source : uint8_t {
        unknown,  // nobody has looked, or nobody could tell
        current,  // a framework's current stream, for this call alone
        given,    // by the user, and so for the scopes inside too
    };

    Device device = Device::inherited;
    Source source = Source::unknown;
    cuda::StreamChoice stream{};
    std::shared_ptr<void> owner{};  // keeps the stream alive
    // Timed on the stream whatever its device, unless it is inside another. Nothing inherits that.
    bool is_phase = false;
    std::optional<Parent> parent{};
};

struct Frame {
    Node* node = nullptr;
    uint64_t id = 0;
    Owner owner = 0;
    Ticks start = 0;
    Ticks carried = 0;           // its time before it was last suspended, less what was left out
    bool nested = false;         // inside an overflow call, whose node it shares
    uint64_t leads = 0;          // the session that it started, as an outermost guard
    bool has_gpu_scope = false;  // it has an entry in its stack's GpuScopeStack
    CallMark mark{};
    uint64_t call_below = 0;  // if it is linked: what HotState::outer_call goes back to
};

struct SuspendedFrame {
    Frame frame;
    Target target;
};

// The frames of a decorated generator between a yield and the next step, outermost first.
struct SuspendedCall {
    std::shared_ptr<ThreadLog> log;  // keeps the frames' nodes alive
    uint64_t recording = 0;
    std::vector<SuspendedFrame> frames;
    Ticks stranded_at = 0;  // if an errand left them open, in which case their clocks run on
};

// Where a task was created. It means nothing to another recording.
struct Place {
    uint64_t serial = 0;
    Node* node = nullptr;
    uint64_t key = 0;  // the node's, for when its thread has a new tree
    Parent parent{};   // the same place, for other threads
};

// A guard keeps no state of its own, so its exit describes the call that it ends.
struct Exit {
    enum class Kind {
        // Paired with an entry, which may have come before the recording.
        paired,
        // The same, in a frame that can be suspended, and so may have left its task or thread.
        resumable,
        // The same, in a generator whose consumer may have opened scopes above it since.
        consumed,
        // May have no entry at all.
        by_hand,
    };

    uint64_t id;  // 0 where the owner, a token, says it all
    Owner owner;
    Kind kind;
    // No other call of this guard object is open, so its name is enough to find this one.
    bool is_only_call = false;
    bool guard_is_this_threads = false;  // other threads have their own object for the name
    int64_t open_calls = 0;              // of the guard, with this one

    // ExitStack and wrappers enter and leave from different frames.
    bool may_differ_in_owner() const {
        return id != 0 && (kind == Kind::paired || kind == Kind::by_hand);
    }
    bool may_be_elsewhere() const {
        return kind == Kind::resumable || kind == Kind::consumed || is_only_call;
    }

    bool is_of(uint64_t call_id, Owner call_owner) const {
        return call_owner == owner && (call_id == id || id == 0);
    }
    bool has_name_of(uint64_t call_id, Owner call_owner) const {
        return may_differ_in_owner() && call_id == id && !(call_owner & token_bit);
    }
    bool is_surely_of(uint64_t call_id, Owner call_owner) const {
        return is_of(call_id, call_owner) || (is_only_call && has_name_of(call_id, call_owner));
    }
};

}  // namespace scopeline::detail
