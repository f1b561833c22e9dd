// Reports as PyTorch's CUDA allocator does, for the second GPU.
#include <cstddef>
#include <cstdint>

namespace c10 {
struct Device {
    int8_t type, index;
};
void reportMemoryUsageToProfiler(void*, int64_t, size_t, size_t, Device);
void reportOutOfMemoryToProfiler(int64_t, size_t, size_t, Device);
}  // namespace c10

static size_t in_use = 0;

extern "C" void change(int address, int bytes) {
    in_use += bytes;
    c10::reportMemoryUsageToProfiler(reinterpret_cast<void*>(intptr_t{address}), bytes, in_use,
                                     in_use, {1, 1});
}

extern "C" void refuse(int bytes) {
    c10::reportOutOfMemoryToProfiler(bytes, in_use, in_use, {1, 1});
}
