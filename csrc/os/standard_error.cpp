#include "os/standard_error.hpp"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <optional>
#include "os/thread.hpp"

namespace scopeline::detail {
namespace {

using FileId = std::optional<std::pair<dev_t, ino_t>>;

// A standard stream is passed on through exec, which sets it apart from any file of Python's.
FileId standard_stream(int descriptor) {
    struct stat file;
    if (fcntl(descriptor, F_GETFD) != 0 || fstat(descriptor, &file) != 0) return std::nullopt;
    return std::pair(file.st_dev, file.st_ino);
}

[[gnu::init_priority(101)]] const struct StreamAtLoad {
    FileId id;
    StreamAtLoad() : id(error_boundary([] { return standard_stream(STDERR_FILENO); })) {}
} stderr_at_load;

bool is_surely_stderr() {
    const FileId id = standard_stream(STDERR_FILENO);
    return id && (id == stderr_at_load.id || id == standard_stream(STDOUT_FILENO) ||
                  isatty(STDERR_FILENO));
}

template <class Write>
void without_pipe_signal(Write succeeds) {
    const BlockedSignals pipe_signal{SIGPIPE};
    uncancellably([&] {
        if (const timespec at_once{}; !succeeds() && errno == EPIPE)
            sigtimedwait(&pipe_signal.blocked, nullptr, &at_once);
    });
}

}  // namespace

void print_to_stderr(const std::string& text) {
    without_pipe_signal([&] {
        const bool is_redirected = fileno(stderr) != STDERR_FILENO ||
                                   (stderr_at_load.id && standard_stream(STDERR_FILENO));
        if (!is_redirected && !is_surely_stderr()) return true;
        return std::fwrite(text.data(), 1, text.size(), stderr) == text.size() &&
               std::fflush(stderr) == 0;
    });
}

void warn_on_stderr(const std::string& text) {
    const std::string line = "scopeline: warning: " + text + '\n';
    without_pipe_signal(
        [&] { return !is_surely_stderr() || write(STDERR_FILENO, line.data(), line.size()) >= 0; });
}

}  // namespace scopeline::detail
