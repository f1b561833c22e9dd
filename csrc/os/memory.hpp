// Memory straight from the system, and back to it.
#pragma once

#include <malloc.h>
#include <sys/mman.h>
#include <cstdint>

namespace scopeline::detail {

// Only the pages that are written cost anything. Null on failure.
inline void* map_pages(size_t size) {
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? nullptr : memory;
}

// Maps whole pages that are about to be written, in one call. Linux before 5.14 declines.
inline void prepare_pages(void* memory, size_t size) {
    constexpr int populate_for_writing = 23;  // older headers lack its name
    madvise(memory, size, populate_for_writing);
}

inline void unmap_pages(void* memory, size_t size) { munmap(memory, size); }

// They stay mapped, and read as zeros.
inline void discard_pages(void* memory, size_t size) { madvise(memory, size, MADV_DONTNEED); }

inline void advise_huge_pages_within(void* memory, size_t size, int advice) {
    constexpr uintptr_t huge = 2 << 20;
    const uintptr_t first = (uintptr_t(memory) + huge - 1) & -huge,
                    end = (uintptr_t(memory) + size) & -huge;
    if (first < end) madvise(reinterpret_cast<void*>(first), end - first, advice);
}

// For memory that is about to be filled. One fault then serves 512 pages.
inline void prefer_huge_pages(void* memory, size_t size) {
    advise_huge_pages_within(memory, size, MADV_HUGEPAGE);
}

// For a part of an allocation that will not be read again.
inline void discard_within(void* memory, size_t size) {
    advise_huge_pages_within(memory, size, MADV_DONTNEED);
}

// What malloc has handed out. It walks the free lists, so it may take milliseconds. 0 if unknown.
inline size_t heap_bytes() {
#if defined(__GLIBC__) && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 233
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
#else
    return 0;
#endif
}

inline void trim_heap() {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

}  // namespace scopeline::detail
