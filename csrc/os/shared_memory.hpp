// Memory that a process shares with its children. It needs no room on a disk.
#pragma once

#include <pthread.h>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>

namespace scopeline::detail {

// For such memory. The kernel unlocks it at its holder's death or exec.
class RobustMutex {
  public:
    RobustMutex();
    bool try_lock() {
        const int status = pthread_mutex_trylock(&mutex_);
        if (status == EOWNERDEAD) pthread_mutex_consistent(&mutex_);
        return status == 0 || status == EOWNERDEAD;
    }
    void unlock() { pthread_mutex_unlock(&mutex_); }

  private:
    pthread_mutex_t mutex_;
};

// A file in memory, which others open through its creator's descriptor. Programs close descriptors
// that are not theirs, and pids are reused, so each use first checks the file's name.
struct MemoryFile {
    std::array<char, 40> name;
    int creator, descriptor;

    // Returns it mapped. Throws std::system_error.
    void* create(size_t size);
    // All three fail once neither this process nor the creator holds it. The first is then null.
    void* map(size_t size) const;
    bool write(const void* data, size_t size, int64_t at) const;
    bool read(void* data, size_t size, int64_t at) const;
    void close() const;
};

// A System V segment, which needs no descriptor, and ends with its last user.
struct Segment {
    int id;
    void* memory;  // null on failure

    static Segment create(size_t size);
    static Segment attach(int id);
    void detach() const;
};

}  // namespace scopeline::detail
