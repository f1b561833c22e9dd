// Lets checkpoint threads write once more before a signal ends the process: one that a scheduler, a
// terminal or a pool sends for that purpose. A program that handles the signal is left alone.
#pragma once

#include <signal.h>

#include "checkpoint/control_block.hpp"

namespace scopeline::detail {

// While one exists, such a signal rings its bell, and takes effect once the last has gone.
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
// For a program that has just given a signal its default action back, as it does to die of it.
void delay_signals_again();
void block_delayed_signals(sigset_t& before);

// Many programs call exit() in a handler, which may have interrupted the holder of any lock,
// malloc's included. So that thread takes none: it has the checkpoint threads write, as SIGTERM
// does.
void await_last_writes();

void forget_termination_after_fork();

}  // namespace scopeline::detail
