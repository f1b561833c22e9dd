// Compiles only if each function that we declare has the shape that cuda.h gives it.
#include <cuda.h>

#include <type_traits>

// The header maps this name to its _v2, of the same shape.
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float*, CUevent, CUevent);

#include "cuda/driver.hpp"

namespace ours = scopeline::detail::cuda;

// NVIDIA's types in our terms.
template <class T>
struct Ours {
    using Type = std::conditional_t<std::is_enum_v<T> && sizeof(T) == sizeof(int), int, T>;
};
template <class T>
struct Ours<T*> {
    using Type = typename Ours<T>::Type*;
};
template <class Result, class... Arguments>
struct Ours<Result(Arguments...)> {
    using Type = typename Ours<Result>::Type(typename Ours<Arguments>::Type...);
};
#define MAP(theirs, mine)        \
    template <>                  \
    struct Ours<theirs> {        \
        using Type = ours::mine; \
    };
MAP(CUcontext, ContextHandle)
MAP(CUgreenCtx, GreenContextHandle)
MAP(CUstream, StreamHandle)
MAP(CUevent, EventHandle)

#define SAME(name, ...) \
    static_assert(std::is_same_v<Ours<decltype(&::name)>::Type, decltype(ours::Driver::name)>);
SCOPELINE_REQUIRED_CUDA(SAME)
SCOPELINE_OPTIONAL_CUDA(SAME)

static_assert(ours::not_ready == CUDA_ERROR_NOT_READY &&
              ours::out_of_memory == CUDA_ERROR_OUT_OF_MEMORY);
static_assert(ours::not_supported == CUDA_ERROR_NOT_SUPPORTED);
static_assert(ours::relaxed_capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED);
static_assert(ours::non_blocking_stream == CU_STREAM_NON_BLOCKING);
