// Reads memory that another thread may be changing or freeing. The kernel does the copying, so a
// bad address is an error and no signal. A process needs no permission to read itself.
#pragma once

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>
#include <algorithm>
#include <cstdint>
#include <vector>

namespace scopeline::detail {

constexpr uintptr_t smallest_page = 4096;

// For the thread that made it. A copy that returns false has left errno set, or was cut short.
class SafeCopier {
  public:
    bool copy(void* into, uintptr_t from, size_t size) const {
        const iovec local{into, size}, remote{reinterpret_cast<void*>(from), size};
        return transfer(local, &remote, 1);
    }

    template <class T>
    bool copy(T& into, uintptr_t from) const {
        return copy(&into, from, sizeof into);
    }

    // One from each address, with few system calls.
    template <class T>
    bool copy_each(std::vector<T>& into, const std::vector<uintptr_t>& from) const {
        constexpr size_t batch = 128;
        into.resize(from.size());
        for (size_t done = 0; done < from.size(); done += batch) {
            iovec remote[batch];
            const size_t count = std::min(batch, from.size() - done);
            for (size_t at = 0; at < count; ++at)
                remote[at] = {reinterpret_cast<void*>(from[done + at]), sizeof(T)};
            if (!transfer({&into[done], count * sizeof(T)}, remote, count)) return false;
        }
        return true;
    }

  private:
    // Not through libc, whose wrapper a sanitizer would take for a read of the program's memory.
    bool transfer(const iovec& local, const iovec* remote, size_t count) const {
        return syscall(SYS_process_vm_readv, thread_, &local, 1L, remote, count, 0L) ==
               long(local.iov_len);
    }

    const long thread_ = syscall(SYS_gettid);  // the main thread may end first
};

}  // namespace scopeline::detail
