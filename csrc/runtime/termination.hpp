// Lets checkpoint threads write once more before SIGTERM ends the process. Schedulers send it, and
// so does a multiprocessing.Pool that closes. A program that handles the signal is left alone.
#pragma once

#include "runtime/family.hpp"

namespace scopeline::detail {

// While one exists, SIGTERM rings its bell, and takes effect once the last has gone.
class TerminationDelay {
  public:
    explicit TerminationDelay(Bell& bell);
    ~TerminationDelay();
    TerminationDelay(const TerminationDelay&) = delete;
    TerminationDelay& operator=(const TerminationDelay&) = delete;

  private:
    std::atomic<Bell*>* slot_ = nullptr;
};

bool is_terminating();

// Many programs call exit() in a handler, which may have interrupted the holder of any lock,
// malloc's included. So that thread takes none: it has the checkpoint threads write, as SIGTERM
// does.
bool is_in_signal_handler();
void await_last_writes();

void forget_termination_after_fork();

}  // namespace scopeline::detail
