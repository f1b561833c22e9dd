// What happens to our state at a fork.
#pragma once

#include <pthread.h>
#include "base/registration.hpp"

namespace scopeline::detail {

// Stands beside a global that a forked child must not inherit, and puts it right there. The child's
// other threads are gone, so it must take no lock.
struct ForkReset {
    void (*run)();
};
using ResetAfterFork = Registration<ForkReset>;

inline void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
    pthread_atfork(before, in_parent, in_child);
}

}  // namespace scopeline::detail
