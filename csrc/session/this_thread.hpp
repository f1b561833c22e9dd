// Keeps the calling thread's recorder in step with the registry and with the running task.
#pragma once

#include "base/error_boundary.hpp"
#include "recorder/recorder.hpp"

namespace scopeline::detail {

// An interpreter that runs tasks on a thread.
class Host {
  public:
    const uint64_t* context_word = nullptr;
    std::string thread_name;
    std::optional<uint64_t> started_under;  // that guard, or 0, if the interpreter knows

    // Called on that thread when the word has changed, to switch to the running task's stack.
    // A C++ scope may get here without the interpreter's lock.
    virtual void follow_context() = 0;
    virtual uintptr_t context() const = 0;

  protected:
    ~Host() = default;
};

// What a thread keeps from one recording to the next. Changed under the registry's lock.
struct ThreadHome {
    std::shared_ptr<Recorder> recorder;
    Host* host = nullptr;
};

Recorder* catch_up();

// Null if nothing is recording.
inline Recorder* synced_recorder() {
    HotState& state = *scopeline_private_thread;
    return SCOPELINE_LIKELY(state.gate != Gate::stale && state.same_context())
               ? static_cast<Recorder*>(&state)
               : catch_up();
}

// As it is, up to date or not. Null if the thread has none.
Recorder* own_recorder();
// Gives the thread a new tree, in which its open calls go on.
Recorder& renew_own_recorder();
void release_own_recorder();

template <class Action>
auto despite_failure(Action action) noexcept {
    return error_boundary(action, [] {
        if (Recorder* recorder = own_recorder()) recorder->count(Loss::untimed);
    });
}

inline Recorder* recorder_for_exit() {
    try {
        return synced_recorder();
    } catch (const std::bad_alloc&) {
        ++shortages;
        return own_recorder();  // the call has to end all the same
    }
}

std::shared_ptr<ThreadHome> attach_host(Host& host);
// For any thread: an interpreter that shuts down clears the states of all.
void detach_host(ThreadHome& home);

// Leaves the parent's recorder untouched: another thread may have been reading it.
void abandon_recorder_after_fork();

}  // namespace scopeline::detail
