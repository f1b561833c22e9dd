// Keeps the calling thread's recorder in step with the registry and with the running task.
#pragma once

#include "runtime/host.hpp"
#include "runtime/recorder.hpp"

namespace scopeline::detail {

// What a thread keeps from one recording to the next. Changed under the registry's lock.
struct ThreadHome {
    std::shared_ptr<Recorder> recorder;
    Host* host = nullptr;
};

// Null if nothing is recording.
Recorder* synced_recorder();

// The same for an exit at `end`. A reset or a lost moment here moves `end` to the present.
Recorder* synced_recorder(Ticks& end);

// As it is, up to date or not. Null if the thread has none.
Recorder* own_recorder();
void release_own_recorder();

std::shared_ptr<ThreadHome> attach_host(Host& host);
// For any thread: an interpreter that shuts down clears the states of all.
void detach_host(ThreadHome& home);

// Leaves the parent's recorder untouched: another thread may have been reading it.
void abandon_recorder_after_fork();

}  // namespace scopeline::detail
