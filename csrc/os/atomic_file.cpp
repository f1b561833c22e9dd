#include "os/atomic_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <utility>

namespace scopeline::detail {

int above_standard_streams(int descriptor) {
    if (descriptor < 0 || descriptor > STDERR_FILENO) return descriptor;
    const int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return moved;
}

int AtomicFile::create(const char* path) {
    struct stat old;
    const bool replaces = stat(path, &old) == 0;
    if (replaces && !S_ISREG(old.st_mode)) return S_ISDIR(old.st_mode) ? EISDIR : EINVAL;
    char resolved[PATH_MAX];
    target_ = realpath(path, resolved) ? resolved : path;

    static std::atomic<unsigned> serial;
    const std::string stem =
        target_.substr(0, target_.rfind('/') + 1) + ".scopeline-" + std::to_string(getpid()) + '-';
    do {
        draft_ = stem + std::to_string(serial++) + ".tmp";
        descriptor_ = open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (descriptor_ < 0 && errno == EEXIST);
    has_draft_ = descriptor_ >= 0;
    descriptor_ = above_standard_streams(descriptor_);
    if (descriptor_ < 0) return errno;
    if (replaces) fchmod(descriptor_, old.st_mode);
    return 0;
}

int AtomicFile::append(std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
        if (written < 0 && errno != EINTR) return errno;
        if (written > 0) bytes.remove_prefix(size_t(written));
    }
    return 0;
}

int AtomicFile::commit() {
    if (close(std::exchange(descriptor_, -1)) != 0 || rename(draft_.c_str(), target_.c_str()) != 0)
        return errno;
    has_draft_ = false;
    return 0;
}

void AtomicFile::discard() {
    if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
    if (std::exchange(has_draft_, false)) unlink(draft_.c_str());
}

}  // namespace scopeline::detail
