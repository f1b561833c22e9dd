#include "format/writer/save.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "format/writer/writer.hpp"

namespace scopeline::detail {
namespace {

// A new file beside the target. It is removed unless it is put in place.
class Draft {
  public:
    explicit Draft(const std::string& target) {
        static std::atomic<unsigned> serial;
        const std::string stem = target.substr(0, target.rfind('/') + 1) + ".scopeline-" +
                                 std::to_string(getpid()) + '-';
        do {
            path_ = stem + std::to_string(serial++) + ".tmp";
            file_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        } while (file_ < 0 && errno == EEXIST);
        exists_ = file_ >= 0;
        file_ = above_standard_streams(file_);
    }
    Draft(const Draft&) = delete;
    Draft& operator=(const Draft&) = delete;
    ~Draft() {
        if (file_ >= 0) close(file_);
        if (exists_) unlink(path_.c_str());
    }

    int file() const { return file_; }

    bool append(std::string_view text) {
        while (!text.empty()) {
            const ssize_t written = write(file_, text.data(), text.size());
            if (written < 0 && errno != EINTR) return false;
            if (written > 0) text.remove_prefix(size_t(written));
        }
        return true;
    }

    bool replace(const std::string& target) {
        exists_ =
            close(std::exchange(file_, -1)) != 0 || rename(path_.c_str(), target.c_str()) != 0;
        return !exists_;
    }

  private:
    std::string path_;
    int file_;
    bool exists_;
};

}  // namespace

int above_standard_streams(int descriptor) {
    if (descriptor < 0 || descriptor > STDERR_FILENO) return descriptor;
    const int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return moved;
}

int save_profile(const Profile& profile, const char* path) {
    struct stat old;
    const bool replaces = stat(path, &old) == 0;
    if (replaces && !S_ISREG(old.st_mode)) return S_ISDIR(old.st_mode) ? EISDIR : EINVAL;
    char resolved[PATH_MAX];
    const std::string target = realpath(path, resolved) ? resolved : path;

    Draft draft(target);
    if (draft.file() < 0) return errno;
    if (replaces) fchmod(draft.file(), old.st_mode);
    ProfileWriter writer(profile);
    for (std::string_view chunk; !(chunk = writer.next()).empty();)
        if (!draft.append(chunk)) return errno;
    return draft.replace(target) ? 0 : errno;
}

}  // namespace scopeline::detail
