#include "session/forks.hpp"

#include <pthread.h>

#include "base/error_boundary.hpp"
#include "checkpoint/child_sessions.hpp"
#include "os/termination.hpp"
#include "session/lifecycle_state.hpp"
#include "session/this_thread.hpp"

namespace scopeline::detail {
namespace {

void before_fork() {
    lifecycle().mutex.lock();
    error_boundary(own_membership);
    registry().mutex.lock();
}

void after_fork_in_parent() {
    registry().mutex.unlock();
    lifecycle().count_unrecorded_child(Loss::forks);
    lifecycle().mutex.unlock();
}

// The other threads are gone, perhaps in the middle of an update, so their logs are only leaked.
void after_fork_in_child() {
    Lifecycle& state = lifecycle();
    new (&registry().recorders) Recorders();
    abandon_recorder_after_fork();
    registry().mutex.unlock();
    cuda::forget_after_fork();
    forget_termination_after_fork();
    become_child_after_fork();
    for (const auto& session : state.open) {
        session->is_open = false;
        session->inherited = true;
        session->failure = "This recording belongs to the parent process: a fork stops it here.";
    }
    const std::vector<SessionRef> inherited = std::exchange(state.open, {});
    state.forget_guard();
    state.publish();
    let_outputs_sleep();
    error_boundary([&] {
        for (const auto& session : inherited)
            if (const auto options = options_after_fork(*session)) state.start(*options);
    });
    state.mutex.unlock();
}

}  // namespace

void handle_forks() { pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child); }

}  // namespace scopeline::detail
