// What we use of CUPTI's binary interface, which is the same from 12.1 to 13.5. A test compiles
// each of these numbers against NVIDIA's headers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace scopeline::detail::cupti {

using Result = int;
constexpr Result success = 0, other_subscriber = 39;
constexpr uint32_t first_unknown_version = 140'000;

constexpr int driver_domain = 1, resource_domain = 3;
constexpr uint32_t node_created = 13, node_cloned = 20;
constexpr int device_pool_limit = 2, buffers_are_zeroed = 5;  // attributes
constexpr uint32_t forced = 1;

// The driver's functions, with their variants for a per-thread default stream.
constexpr uint32_t kernel_launches[] = {307, 442, 477, 478, 480, 514, 515, 652, 653};
constexpr uint32_t copies[] = {276, 277, 278, 279, 280, 281, 287, 288, 289, 290, 291,
                               305, 306, 318, 319, 320, 321, 397, 398, 399, 405, 406,
                               407, 408, 409, 410, 418, 421, 422, 423, 424, 425, 426,
                               427, 776, 777, 778, 779, 796, 797, 798, 799};
constexpr uint32_t memsets[] = {216, 218, 220, 222, 224, 226, 249, 250, 251, 252, 253, 254,
                                411, 412, 413, 414, 415, 416, 428, 429, 430, 431, 432, 433};
constexpr uint32_t synchronisations[] = {17, 121, 126, 440, 800};
constexpr uint32_t capture_starts[] = {495, 496, 539, 540, 720, 721};

struct CallData {
    int is_exit;
    const char* function;
    const void* arguments;
    const int* result;  // at the exit
    const char* symbol;
    void* context;
    uint32_t context_number;
    uint64_t* scratch;  // lasts from the entry to the exit
    uint32_t correlation;
};

struct GraphData {
    void *graph, *original_graph, *node, *original_node;
};

struct ResourceData {
    void *context, *stream;
    const GraphData* graph;
};

// Where a kind of record has each field. It begins with its kind.
struct Layout {
    int kind;
    size_t device;  // then the context and the stream, of 4 bytes each
    size_t correlation, node;
};

constexpr Layout kernel{10, 40, 92, 144}, copy{1, 32, 44, 64}, peer_copy{22, 32, 60, 72},
    memset{2, 32, 44, 64};
constexpr Layout layouts[] = {kernel, copy, peer_copy, memset};
constexpr size_t start_at = 16, end_at = 24, kernel_name_at = 104;
constexpr size_t direction_at = 4, source_memory_at = 5, target_memory_at = 6;  // a byte each

using Callback = void (*)(void*, int domain, uint32_t id, const void* data);
using RequestBuffer = void (*)(uint8_t** buffer, size_t* size, size_t* most_records);
using CompleteBuffer = void (*)(void*, uint32_t, uint8_t* buffer, size_t size, size_t valid);

#define SCOPELINE_CUPTI_FUNCTIONS(ITEM)                                 \
    ITEM(cuptiGetVersion, uint32_t*)                                    \
    ITEM(cuptiGetTimestamp, uint64_t*)                                  \
    ITEM(cuptiSubscribe, void**, Callback, void*)                       \
    ITEM(cuptiUnsubscribe, void*)                                       \
    ITEM(cuptiEnableCallback, uint32_t, void*, int, uint32_t)           \
    ITEM(cuptiActivitySetAttribute, int, size_t*, void*)                \
    ITEM(cuptiActivityRegisterCallbacks, RequestBuffer, CompleteBuffer) \
    ITEM(cuptiActivityEnable, int)                                      \
    ITEM(cuptiActivityDisable, int)                                     \
    ITEM(cuptiActivityFlushAll, uint32_t)                               \
    ITEM(cuptiActivityGetNextRecord, uint8_t*, size_t, uint8_t**)       \
    ITEM(cuptiActivityGetNumDroppedRecords, void*, uint32_t, size_t*)   \
    ITEM(cuptiGetGraphNodeId, void*, uint64_t*)

struct Library {
#define SCOPELINE_DECLARE(name, ...) Result (*name)(__VA_ARGS__);
    SCOPELINE_CUPTI_FUNCTIONS(SCOPELINE_DECLARE)
#undef SCOPELINE_DECLARE
};

}  // namespace scopeline::detail::cupti
