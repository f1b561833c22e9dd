/* The C interface of scopeline, for C99 and later. docs/guides/native.md is the guide.
 *
 * Every function may be called from any thread at any time, static initialisers and thread-local
 * destructors included. None throws, aborts or changes errno, and each accepts a null pointer.
 * Names are UTF-8 and are copied.
 *
 * With -DSCOPELINE_WITH_PROFILER=0 the macros vanish with their arguments, the functions become
 * empty, and the program needs no library.
 */
#ifndef SCOPELINE_SCOPELINE_H
#define SCOPELINE_SCOPELINE_H

#include <stddef.h>
#include <stdint.h>

#ifndef SCOPELINE_WITH_PROFILER
#define SCOPELINE_WITH_PROFILER 1
#endif

/* The library's own build overrides these, to export the empty functions. */
#ifndef SCOPELINE_API
#if SCOPELINE_WITH_PROFILER
#if __has_attribute(noplt)
#define SCOPELINE_API __attribute__((visibility("default"), noplt))
#else
#define SCOPELINE_API __attribute__((visibility("default")))
#endif
#define SCOPELINE_IF_OFF(...) ;
#else
#define SCOPELINE_API static inline __attribute__((always_inline, unused))
#define SCOPELINE_IF_OFF(...) {__VA_ARGS__}
#endif
#endif

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#ifdef __cplusplus
#pragma GCC diagnostic ignored "-Wold-style-cast"
#pragma GCC diagnostic ignored "-Wzero-as-null-pointer-constant"
extern "C" {
#endif

/* clang-format off */

/* Scopes */

/* Says which call to end. It is 0 if nothing was recording, or if the name was empty. */
typedef uint64_t scopeline_token;

SCOPELINE_API scopeline_token scopeline_begin(const char* name) SCOPELINE_IF_OFF(return 0;)

/* A scope that, outside any profiler or other guard, prints what ran under it to stderr. */
SCOPELINE_API scopeline_token scopeline_begin_guard(const char* name) SCOPELINE_IF_OFF(return 0;)

/* The same two, also timed on a cudaStream_t or CUstream. Null is the legacy default stream. */
SCOPELINE_API scopeline_token scopeline_begin_cuda(const char* name, void* stream)
    SCOPELINE_IF_OFF(return 0;)
SCOPELINE_API scopeline_token scopeline_begin_cuda_guard(const char* name, void* stream)
    SCOPELINE_IF_OFF(return 0;)

/* A place in the tree, for work on another thread. It can be copied, and kept for any time. All
 * zeros is the root, and so is one from an earlier recording. */
typedef struct __attribute__((unused)) scopeline_parent {
    uint64_t recording;
    uint64_t path;
    uint64_t call;
} scopeline_parent;

/* The innermost open scope. */
SCOPELINE_API scopeline_parent scopeline_here(void)
    SCOPELINE_IF_OFF(scopeline_parent root = {0, 0, 0}; return root;)

/* A scope that is filed under `parent`, whatever its thread has open. */
SCOPELINE_API scopeline_token scopeline_begin_under(scopeline_parent parent, const char* name)
    SCOPELINE_IF_OFF(return 0;)

/* Ends any kind, on the thread that began it. */
SCOPELINE_API void scopeline_end(scopeline_token token) SCOPELINE_IF_OFF()

/* Adds to a named quantity of the innermost open scope: tokens, bytes, FLOPs. */
SCOPELINE_API void scopeline_count(const char* name, double amount) SCOPELINE_IF_OFF()

/* Labels the outermost call that is open, in case it turns out to be one of the slowest. */
SCOPELINE_API void scopeline_tag(const char* name, const char* value) SCOPELINE_IF_OFF()

/* Operators: scopes that can say what they were called with, and what they returned */

typedef struct scopeline_operator scopeline_operator;

/* Null if nothing is recording. A null `type` is the name. */
SCOPELINE_API scopeline_operator* scopeline_operator_begin(const char* name, const char* type)
    SCOPELINE_IF_OFF(return NULL;)
SCOPELINE_API scopeline_operator* scopeline_operator_begin_cuda(const char* name, const char* type,
                                                                void* stream)
    SCOPELINE_IF_OFF(return NULL;)

/* Not 0 if a recording has shapes or memory set. Otherwise the next five functions do nothing. */
SCOPELINE_API int scopeline_operator_is_described(const scopeline_operator* op)
    SCOPELINE_IF_OFF(return 0;)

/* `device` is as in "cuda:0", and null is "cpu". A dimension that varies is -1. */
SCOPELINE_API void scopeline_operator_input(scopeline_operator* op, const char* name,
                                            const char* dtype, const int64_t* dims, size_t rank,
                                            const char* device) SCOPELINE_IF_OFF()
SCOPELINE_API void scopeline_operator_output(scopeline_operator* op, const char* name,
                                             const char* dtype, const int64_t* dims, size_t rank,
                                             const char* device) SCOPELINE_IF_OFF()
SCOPELINE_API void scopeline_operator_argument(scopeline_operator* op, const char* name,
                                               const char* value) SCOPELINE_IF_OFF()

/* The bytes of output number `output`: a whole batch in one buffer, or one more separate sample. */
SCOPELINE_API void scopeline_operator_batch(scopeline_operator* op, size_t output, size_t used,
                                            size_t reserved, size_t samples) SCOPELINE_IF_OFF()
SCOPELINE_API void scopeline_operator_sample(scopeline_operator* op, size_t output, size_t used,
                                             size_t reserved) SCOPELINE_IF_OFF()

/* On the thread that began it. Frees `op`. */
SCOPELINE_API void scopeline_operator_end(scopeline_operator* op) SCOPELINE_IF_OFF()

/* Recordings that print nothing */

typedef struct scopeline_profiler scopeline_profiler;
typedef struct scopeline_profile scopeline_profile;

/* Start from SCOPELINE_DEFAULT_OPTIONS. Later versions add fields at the end. */
typedef struct scopeline_options {
    size_t size;   /* of this struct */
    size_t events; /* each thread's buffer of latest calls; 0 keeps statistics only */
    int cuda;      /* as device="cuda" in Python */
    int nvtx;      /* forwards scopes to Nsight */
    int shapes;    /* keeps what operators are called with */
    int memory;    /* keeps the sizes of operators' outputs */
    const char* output; /* a folder for checkpoints, or null; see docs/guides/long-runs.md */
    double interval;    /* between checkpoints, in seconds */
    uint64_t skip;      /* after so many steps, */
    uint64_t record;    /* so many are recorded */
    uint64_t every;     /* in each so many */
} scopeline_options;

#define SCOPELINE_DEFAULT_OPTIONS {sizeof(scopeline_options), 65536, 0, 0, 0, 0, NULL, 5.0, 0, 1, 1}

/* Null options are the defaults. The result is null if nothing can be recorded. */
SCOPELINE_API scopeline_profiler* scopeline_start(const scopeline_options* options)
    SCOPELINE_IF_OFF(return NULL;)

SCOPELINE_API void scopeline_reset(scopeline_profiler* profiler) SCOPELINE_IF_OFF()

/* Ends a step. `samples` is how many it dealt with, or -1. */
SCOPELINE_API void scopeline_step(scopeline_profiler* profiler, int64_t samples) SCOPELINE_IF_OFF()

/* The caller frees all three results. A null profile reads as an empty one. */
SCOPELINE_API scopeline_profile* scopeline_snapshot(scopeline_profiler* profiler)
    SCOPELINE_IF_OFF(return NULL;)

/* In one step, so that no call falls between the two. */
SCOPELINE_API scopeline_profile* scopeline_snapshot_and_reset(scopeline_profiler* profiler)
    SCOPELINE_IF_OFF(return NULL;)
/* Frees the profiler. */
SCOPELINE_API scopeline_profile* scopeline_stop(scopeline_profiler* profiler)
    SCOPELINE_IF_OFF(return NULL;)

SCOPELINE_API void scopeline_profile_free(scopeline_profile* profile) SCOPELINE_IF_OFF()

/* Results. What these return lives as long as the profile. */

/* Threads are merged. What was not measured is -1. Later versions add fields at the end. */
typedef struct scopeline_row {
    const char* path;
    const char* name;
    uint64_t calls;
    uint64_t open;
    int64_t total_ns;
    int64_t self_ns;
    int64_t min_ns;
    int64_t max_ns;
    double mean_ns;
    double std_ns;
    int64_t p50_ns;
    int64_t p90_ns;
    int64_t p99_ns;
    double percent;
    uint64_t gpu_calls;
    int64_t gpu_ns;
    int64_t gpu_self_ns;
    int64_t gpu_min_ns;
    int64_t gpu_max_ns;
} scopeline_row;

/* In the order of the time line. Null past the last. */
SCOPELINE_API const scopeline_row* scopeline_row_at(const scopeline_profile* profile, size_t index)
    SCOPELINE_IF_OFF(return NULL;)

/* Null if there is no such path. */
SCOPELINE_API const scopeline_row* scopeline_find_row(const scopeline_profile* profile,
                                                      const char* path)
    SCOPELINE_IF_OFF(return NULL;)

/* The total of a count at that path, or -1 if it has none. */
SCOPELINE_API double scopeline_count_of(const scopeline_profile* profile, const char* path,
                                        const char* name) SCOPELINE_IF_OFF(return -1;)

SCOPELINE_API int64_t scopeline_wall_ns(const scopeline_profile* profile)
    SCOPELINE_IF_OFF(return 0;)

/* The causes are listed in docs/reference/limits.md. */
SCOPELINE_API uint64_t scopeline_dropped(const scopeline_profile* profile, const char* cause)
    SCOPELINE_IF_OFF(return 0;)

/* The time line, with any warning. Never null. */
SCOPELINE_API const char* scopeline_report(const scopeline_profile* profile)
    SCOPELINE_IF_OFF(return "";)

/* Writes plain JSON, which scopeline and Perfetto open. The file appears whole or not at all.
 * Returns 0, or the errno value of what went wrong. A null profile writes nothing and returns 0. */
SCOPELINE_API int scopeline_save(const scopeline_profile* profile, const char* path)
    SCOPELINE_IF_OFF(return 0;)

/* The largest sizes that one operator's outputs had, in bytes. Each array has `outputs` items,
 * which are -1 for an output that was given no size. This struct never grows. */
typedef struct scopeline_memory {
    const char* key; /* CPU_, GPU_ or MIXED_, then the operator's path */
    size_t outputs;
    const int64_t* real_memory_size;
    const int64_t* reserved_memory_size;
    const int64_t* max_real_memory_size; /* of one sample */
    const int64_t* max_reserved_memory_size;
} scopeline_memory;

/* An array of `*count` items, or null if there is none. It may outlive the profile, and one call
 * frees all of it. */
SCOPELINE_API scopeline_memory* scopeline_memory_stats(const scopeline_profile* profile,
                                                       size_t* count)
    SCOPELINE_IF_OFF(if (count) *count = 0; return NULL;)
SCOPELINE_API void scopeline_memory_stats_free(scopeline_memory* stats) SCOPELINE_IF_OFF()

/* For the macros only. */

#define SCOPELINE_DETAIL_GUARD 1u
#define SCOPELINE_DETAIL_CUDA 2u

SCOPELINE_API scopeline_token scopeline_detail_begin_hashed(uint64_t hash, const char* name,
                                                            size_t length)
    SCOPELINE_IF_OFF(return 0;)

SCOPELINE_API scopeline_token scopeline_detail_begin(const char* name, size_t length,
                                                     unsigned flags, void* stream)
    SCOPELINE_IF_OFF(return 0;)

SCOPELINE_API void scopeline_detail_tag(const char* name, const char* value, size_t length)
    SCOPELINE_IF_OFF()

/* For these two, a hash of 0 is worked out. */
SCOPELINE_API scopeline_token scopeline_detail_begin_under(scopeline_parent parent, uint64_t hash,
                                                           const char* name, size_t length)
    SCOPELINE_IF_OFF(return 0;)
SCOPELINE_API void scopeline_detail_count(uint64_t hash, const char* name, size_t length,
                                          double amount) SCOPELINE_IF_OFF()

/* clang-format on */

#if SCOPELINE_WITH_PROFILER
    /* Not 0 while something is recording. */
    extern __attribute__((visibility("default"))) uint64_t scopeline_detail_recording;
/* Points at that, or in an idle worker at a word that says whether its parent records. */
extern __attribute__((visibility("default"))) const uint64_t* scopeline_detail_may_record;
#endif

#ifdef __cplusplus
}
#endif
#pragma GCC diagnostic pop

#define SCOPELINE_DETAIL_JOIN_(left, right) left##right
#define SCOPELINE_DETAIL_JOIN(left, right) SCOPELINE_DETAIL_JOIN_(left, right)
#define SCOPELINE_DETAIL_UNIQUE SCOPELINE_DETAIL_JOIN(scopeline_scope_, __COUNTER__)
#define SCOPELINE_DETAIL_RECORDING()                                                  \
    (__atomic_load_n(__atomic_load_n(&scopeline_detail_may_record, __ATOMIC_RELAXED), \
                     __ATOMIC_RELAXED) != 0)

#ifndef __cplusplus
#define SCOPELINE_ROOT ((scopeline_parent){0, 0, 0})
#endif

/* In C, these last to the end of the block. For C++ they are in scopeline.hpp. */
#if !defined(__cplusplus) && SCOPELINE_WITH_PROFILER

static inline __attribute__((unused)) void scopeline_detail_end(const scopeline_token* token) {
    if (*token) scopeline_end(*token);
}

#define SCOPELINE_DETAIL_BLOCK(begin)                      \
    __attribute__((cleanup(scopeline_detail_end), unused)) \
    const scopeline_token SCOPELINE_DETAIL_UNIQUE = begin
#define SCOPELINE_SCOPE(name) \
    SCOPELINE_DETAIL_BLOCK(SCOPELINE_DETAIL_RECORDING() ? scopeline_begin(name) : 0)
#define SCOPELINE_SCOPE_UNDER(parent, name) \
    SCOPELINE_DETAIL_BLOCK(SCOPELINE_DETAIL_RECORDING() ? scopeline_begin_under(parent, name) : 0)
#define SCOPELINE_FUNCTION() SCOPELINE_SCOPE(__func__)
#define SCOPELINE_PERF_GUARD(name) SCOPELINE_DETAIL_BLOCK(scopeline_begin_guard(name))
#define SCOPELINE_CUDA_SCOPE(name, stream) \
    SCOPELINE_DETAIL_BLOCK(SCOPELINE_DETAIL_RECORDING() ? scopeline_begin_cuda(name, stream) : 0)
#define SCOPELINE_CUDA_PERF_GUARD(name, stream) \
    SCOPELINE_DETAIL_BLOCK(scopeline_begin_cuda_guard(name, stream))
#define SCOPELINE_COUNT(name, amount) \
    (SCOPELINE_DETAIL_RECORDING() ? scopeline_count(name, (double)(amount)) : (void)0)
#define SCOPELINE_TAG(name, value) \
    (SCOPELINE_DETAIL_RECORDING() ? scopeline_tag(name, value) : (void)0)

#elif !defined(__cplusplus)

#define SCOPELINE_COUNT(name, amount) ((void)0)
#define SCOPELINE_TAG(name, value) ((void)0)
#define SCOPELINE_SCOPE(name) ((void)0)
#define SCOPELINE_SCOPE_UNDER(parent, name) ((void)0)
#define SCOPELINE_FUNCTION() ((void)0)
#define SCOPELINE_PERF_GUARD(name) ((void)0)
#define SCOPELINE_CUDA_SCOPE(name, stream) ((void)0)
#define SCOPELINE_CUDA_PERF_GUARD(name, stream) ((void)0)

#endif

#endif
