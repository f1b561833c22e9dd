#include "runtime/harmless.hpp"

#include <signal.h>

#include <cstdio>

namespace scopeline::detail {

void write_to_stderr(const std::string& text) {
    sigset_t pipe_signal, blocked;
    sigemptyset(&pipe_signal);
    sigaddset(&pipe_signal, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_signal, &blocked);
    uncancellably([&] {
        const bool failed = std::fwrite(text.data(), 1, text.size(), stderr) < text.size() ||
                            std::fflush(stderr) != 0;
        if (const timespec at_once{}; failed && errno == EPIPE)
            sigtimedwait(&pipe_signal, nullptr, &at_once);
    });
    pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
}

}  // namespace scopeline::detail
