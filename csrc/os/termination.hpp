// Lets checkpoint threads write once more before a signal ends the process: one that a scheduler, a
// terminal or a pool sends for that purpose. A program that handles the signal is left alone.
#pragma once

#include "os/futex.hpp"
#include "os/thread.hpp"

namespace scopeline::detail {

// While one exists, such a signal wakes those who sleep on `word`, and takes effect once the last
// has gone.
class TerminationDelay {
  public:
    explicit TerminationDelay(Futex& word);
    ~TerminationDelay();
    TerminationDelay(const TerminationDelay&) = delete;
    TerminationDelay& operator=(const TerminationDelay&) = delete;

  private:
    std::atomic<Futex*>* slot_ = nullptr;
};

bool is_terminating();
// As a server does: it has handled the signal, and then sent it to itself again to die of it.
bool has_shut_itself_down();
// For a program that has just given a signal its default action back, as it does to die of it.
void delay_signals_again();
// For a program whose handler of SIGTERM is known to end it at once. That then runs after the
// writes.
void delay_fatal_handler();
BlockedSignals block_delayed_signals();

// Many programs call exit() in a handler, which may have interrupted the holder of any lock,
// malloc's included. So that thread takes none: it has the checkpoint threads write, as SIGTERM
// does.
void await_last_writes();

}  // namespace scopeline::detail
