#include "os/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <unistd.h>
#include <cstdio>
#include <cstring>
#include <system_error>
#include "os/atomic_file.hpp"

namespace scopeline::detail {
namespace {

// Not on the heap, since a destructor needs them.
using ShortText = std::array<char, 64>;

ShortText descriptor_path(int pid, int descriptor) {
    ShortText path;
    std::snprintf(path.data(), path.size(), "/proc/%d/fd/%d", pid, descriptor);
    return path;
}

bool leads_to(int pid, int descriptor, const MemoryFile& file) {
    ShortText target{}, expected;
    std::snprintf(expected.data(), expected.size(), "/memfd:%.39s (deleted)", file.name.data());
    return readlink(descriptor_path(pid, descriptor).data(), target.data(), target.size() - 1) >
               0 &&
           std::strcmp(target.data(), expected.data()) == 0;
}

void* map_shared(int descriptor, size_t size) {
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    return memory == MAP_FAILED ? nullptr : memory;
}

// With a descriptor that the program does not know of. A fork's own copy outlasts the creator's.
template <class Use>
bool with_descriptor(const MemoryFile& file, Use succeeds) {
    for (int holder : {getpid(), file.creator}) {
        if (!leads_to(holder, file.descriptor, file)) continue;
        const int own = above_standard_streams(
            open(descriptor_path(holder, file.descriptor).data(), O_RDWR | O_CLOEXEC));
        if (own < 0) continue;
        const bool is_right = leads_to(getpid(), own, file), done = is_right && succeeds(own);
        close(own);
        if (is_right) return done;
    }
    return false;
}

}  // namespace

RobustMutex::RobustMutex() {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&mutex_, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

void* MemoryFile::create(size_t size) {
    // Past that limit, sizing it would raise SIGXFSZ.
    if (rlimit most; getrlimit(RLIMIT_FSIZE, &most) == 0 && most.rlim_cur < size)
        throw std::system_error(EFBIG, std::generic_category());
    creator = getpid();
    descriptor = above_standard_streams(memfd_create(name.data(), MFD_CLOEXEC));
    if (descriptor >= 0 && ftruncate(descriptor, off_t(size)) == 0)
        if (void* memory = map_shared(descriptor, size)) return memory;
    const int error = errno;
    ::close(descriptor);
    throw std::system_error(error, std::generic_category());
}

void* MemoryFile::map(size_t size) const {
    void* memory = nullptr;
    with_descriptor(*this, [&](int from) { return memory = map_shared(from, size); });
    return memory;
}

bool MemoryFile::write(const void* data, size_t size, int64_t at) const {
    return with_descriptor(*this,
                           [&](int to) { return pwrite(to, data, size, at) == ssize_t(size); });
}

bool MemoryFile::read(void* data, size_t size, int64_t at) const {
    const auto read_from = [&](int from) { return pread(from, data, size, at) == ssize_t(size); };
    // The second is for a process that has run out of descriptors.
    return with_descriptor(*this, read_from) ||
           (leads_to(getpid(), descriptor, *this) && read_from(descriptor));
}

void MemoryFile::close() const {
    if (leads_to(getpid(), descriptor, *this)) ::close(descriptor);
}

Segment Segment::create(size_t size) {
    const Segment segment = attach(shmget(IPC_PRIVATE, size, 0600));
    shmctl(segment.id, IPC_RMID, nullptr);  // Linux still lets others attach it
    return segment;
}

Segment Segment::attach(int id) {
    void* memory = shmat(id, nullptr, 0);
    return {id, memory == reinterpret_cast<void*>(-1) ? nullptr : memory};
}

void Segment::detach() const { shmdt(memory); }

}  // namespace scopeline::detail
