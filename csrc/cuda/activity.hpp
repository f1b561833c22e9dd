// CUPTI's records of kernels, copies and memsets. One thread at a time may call these, and only
// once the driver is ready.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cuda/cupti_abi.hpp"

namespace scopeline::detail::cupti {

struct Activity {
    const char* name;     // mangled, and valid only while it is being handed over
    uint64_t start, end;  // on CUPTI's clock
    uint64_t node;        // of a graph, or 0
    uint32_t device, context, stream, correlation;
};

// Returns why it could not, or else an empty text.
std::string subscribe(Callback callback);
void unsubscribe();

// For any thread, once subscribe() has succeeded.
const Library& library();

// Neither kind waits for the GPU. A forced one also gives work that has not ended.
void flush(bool is_forced);
// Hands over each buffer that is complete. Returns how many records CUPTI had to drop.
uint64_t read_buffers(const std::function<void(const std::vector<Activity>&)>& take);
// Whether the pool should be emptied before the next flush is due.
bool has_full_buffers();

}  // namespace scopeline::detail::cupti
