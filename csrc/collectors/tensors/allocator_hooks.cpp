#include "collectors/tensors/allocator_hooks.hpp"

#include "collectors/tensors/tensor_collector.hpp"
#include "os/imports.hpp"

namespace scopeline::detail {
namespace {

using EventKind = TensorEvent::Kind;

// c10::Device
struct TorchDevice {
    int8_t type, index;
};

Import<void*(size_t)> host_allocation{"libc10.so", "_ZN3c109alloc_cpuEm"};
Import<void(void*)> host_release{"libc10.so", "_ZN3c108free_cpuEPv"};
Import<void(void*, int64_t, size_t, size_t, TorchDevice)> gpu_change{
    "libc10_cuda.so", "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"};
Import<void(int64_t, size_t, size_t, TorchDevice)> gpu_failure{
    "libc10_cuda.so", "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"};

// Both are set before the first redirection, and kept.
uint64_t (*next_autograd_node)();
const Interpreter* line_namer;

void tell(EventKind kind, int device, void* address, int64_t bytes,
          std::optional<int64_t> in_use = {}) {
    const uint64_t node = kind == EventKind::allocation ? next_autograd_node() : 0;
    note_tensor({kind, device, reinterpret_cast<uintptr_t>(address), bytes, in_use, node},
                *line_namer);
}

void* on_host_allocation(size_t bytes) {
    // Told as the exception passes, which is not ours to catch.
    struct Outcome {
        int64_t bytes;
        void* address = nullptr;
        ~Outcome() {
            tell(address ? EventKind::allocation : EventKind::failure, host_device, address, bytes);
        }
    } outcome{int64_t(std::min<size_t>(bytes, INT64_MAX))};
    return outcome.address = host_allocation.original(bytes);
}

void on_host_release(void* address) {
    if (address) tell(EventKind::release, host_device, address, 0);
    host_release.original(address);
}

void on_gpu_change(void* address, int64_t bytes, size_t in_use, size_t reserved,
                   TorchDevice device) {
    tell(bytes < 0 ? EventKind::release : EventKind::allocation, device.index, address,
         std::abs(bytes), int64_t(in_use));
    gpu_change.original(address, bytes, in_use, reserved, device);
}

void on_gpu_failure(int64_t bytes, size_t in_use, size_t reserved, TorchDevice device) {
    tell(EventKind::failure, device.index, nullptr, bytes, int64_t(in_use));
    gpu_failure.original(bytes, in_use, reserved, device);
}

}  // namespace

bool follow_tensors(bool is_on) {
    if (is_on && !line_namer) {
        next_autograd_node = reinterpret_cast<uint64_t (*)()>(
            imported_function("libtorch_cpu.so", "_ZN2at15sequence_number4peekEv"));
        line_namer = new Interpreter(latest_interpreter());
    }
    const bool has_gpus = imported_function("libc10_cuda.so", "_ZN3c109alloc_cpuEm");
    if (is_on && next_autograd_node && host_release.redirect(on_host_release) &&
        host_allocation.redirect(on_host_allocation) &&
        (!has_gpus || (gpu_change.redirect(on_gpu_change) && gpu_failure.redirect(on_gpu_failure))))
        return true;
    host_allocation.restore(), host_release.restore(), gpu_change.restore(), gpu_failure.restore();
    return false;
}

}  // namespace scopeline::detail
