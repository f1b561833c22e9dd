// Compiles only if our declarations of CUPTI agree with NVIDIA's headers.
#include <cupti_activity.h>

#include "cuda/cupti_abi.hpp"

namespace ours = scopeline::detail::cupti;

#define FIELD_IS(Type, field, offset, size) \
    static_assert(offsetof(Type, field) == (offset) && sizeof(Type::field) == (size))

#define LAYOUT_IS(Type, layout, KIND)                     \
    static_assert(layout.kind == KIND);                   \
    FIELD_IS(Type, start, ours::start_at, 8);             \
    FIELD_IS(Type, end, ours::end_at, 8);                 \
    FIELD_IS(Type, deviceId, layout.device, 4);           \
    FIELD_IS(Type, contextId, layout.device + 4, 4);      \
    FIELD_IS(Type, streamId, layout.device + 8, 4);       \
    FIELD_IS(Type, correlationId, layout.correlation, 4); \
    FIELD_IS(Type, graphNodeId, layout.node, 8)

LAYOUT_IS(CUpti_ActivityKernel10, ours::kernel, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
LAYOUT_IS(CUpti_ActivityMemcpy6, ours::copy, CUPTI_ACTIVITY_KIND_MEMCPY);
LAYOUT_IS(CUpti_ActivityMemcpyPtoP4, ours::peer_copy, CUPTI_ACTIVITY_KIND_MEMCPY2);
LAYOUT_IS(CUpti_ActivityMemset4, ours::memset, CUPTI_ACTIVITY_KIND_MEMSET);
FIELD_IS(CUpti_ActivityKernel10, name, ours::kernel_name_at, 8);
FIELD_IS(CUpti_ActivityMemcpy6, copyKind, ours::direction_at, 1);
FIELD_IS(CUpti_ActivityMemcpyPtoP4, copyKind, ours::direction_at, 1);
FIELD_IS(CUpti_ActivityMemcpy6, srcKind, ours::source_memory_at, 1);
FIELD_IS(CUpti_ActivityMemcpy6, dstKind, ours::target_memory_at, 1);

#define SAME_FIELD(Theirs, their_field, Ours, our_field) \
    FIELD_IS(Theirs, their_field, offsetof(ours::Ours, our_field), sizeof(ours::Ours::our_field))

SAME_FIELD(CUpti_CallbackData, callbackSite, CallData, is_exit);
SAME_FIELD(CUpti_CallbackData, functionName, CallData, function);
SAME_FIELD(CUpti_CallbackData, functionReturnValue, CallData, result);
SAME_FIELD(CUpti_CallbackData, correlationData, CallData, scratch);
SAME_FIELD(CUpti_CallbackData, correlationId, CallData, correlation);
SAME_FIELD(CUpti_ResourceData, resourceDescriptor, ResourceData, graph);
SAME_FIELD(CUpti_GraphData, node, GraphData, node);
SAME_FIELD(CUpti_GraphData, originalNode, GraphData, original_node);

static_assert(CUPTI_API_ENTER == 0 && ours::success == CUPTI_SUCCESS);
static_assert(ours::other_subscriber == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
static_assert(ours::driver_domain == CUPTI_CB_DOMAIN_DRIVER_API);
static_assert(ours::resource_domain == CUPTI_CB_DOMAIN_RESOURCE);
static_assert(ours::node_created == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
static_assert(ours::node_cloned == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED);
static_assert(ours::device_pool_limit == CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_POOL_LIMIT);
static_assert(ours::buffers_are_zeroed == CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER);
static_assert(ours::forced == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
