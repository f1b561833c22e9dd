// A stand-in for libcupti, which also plays the program's launches and logs any misuse. It shares
// no declaration with the runtime.
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace {

constexpr int kKernel = 10, kCopy = 1, kPeerCopy = 22, kMemset = 2;

struct Work {
    const char* name;
    int kind;
    int64_t duration;
    uint64_t node = 0;
};

struct Buffer {
    uint8_t* bytes = nullptr;
    size_t size = 0, used = 0;
    int64_t ends = 0;  // when all its work has
    std::vector<uint8_t*> running;
};

struct State {
    std::recursive_mutex mutex;
    std::map<std::string, int64_t> options{{"version", 130001}, {"clock_rate", 1}};
    void (*callback)(void*, int, uint32_t, const void*) = nullptr;
    void (*request)(uint8_t**, size_t*, size_t*) = nullptr;
    void (*complete)(void*, uint32_t, uint8_t*, size_t, size_t) = nullptr;
    bool calls[4][1024] = {}, kinds[64] = {};
    bool is_zeroed = false, has_exited = false, is_capturing = false;
    bool has_zero_times = false, is_instant = false, calls_back = true;
    int64_t version = 130001, clock_rate = 1, clock_offset = 0;
    int pid = getpid();
    uint32_t correlation = 1, graphs = 0;
    size_t dropped = 0;
    int64_t stream_ends[8] = {};
    std::deque<Buffer> buffers;
    std::vector<Work> captured;
    std::map<uint32_t, std::vector<Work>> executables;
};

State& state = *new State;
thread_local bool is_in_callback = false;

void blame(const char* kind, const char* function) {
    if (FILE* log = std::fopen(std::getenv("STAND_IN_VIOLATIONS"), "a"))
        std::fprintf(log, "%s %s\n", kind, function), std::fclose(log);
}

std::unique_lock<std::recursive_mutex> enter(const char* function, bool needs_subscription = true) {
    if (getpid() != state.pid) blame("in_forked_child", function), _exit(70);
    std::unique_lock lock(state.mutex);
    if (!state.options["is_driver_ready"]) blame("before_the_driver", function);
    if (state.has_exited) blame("after_exit", function);
    if (needs_subscription && !state.callback) blame("not_subscribed", function);
    if (is_in_callback) blame("inside_a_callback", function);
    return lock;
}

int64_t timestamp() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (time.tv_sec * 1'000'000'000 + time.tv_nsec) * state.clock_rate + state.clock_offset;
}

size_t size_of(int kind) {
    if (kind == kKernel) return state.version >= 130100 ? 224 : state.version >= 130000 ? 216 : 208;
    return kind == kPeerCopy || (kind == kCopy && state.version >= 26) ? 96 : 88;
}

template <class Value>
void put(uint8_t* record, size_t offset, Value value) {
    std::memcpy(record + offset, &value, sizeof value);
}

// Without the lock, as the real one calls back.
void hand_back(bool is_forced) {
    std::vector<Buffer> done;
    {
        const std::lock_guard lock(state.mutex);
        const int64_t time = timestamp();
        for (size_t at = state.buffers.size(); at--;) {
            Buffer& buffer = state.buffers[at];
            if (!is_forced && buffer.ends > time) continue;
            for (uint8_t* record : buffer.running)
                if (*reinterpret_cast<int64_t*>(record + 24) > time) put(record, 24, int64_t{0});
            done.push_back(std::move(buffer));  // the newest first
            state.buffers.erase(state.buffers.begin() + ptrdiff_t(at));
        }
    }
    is_in_callback = true;
    for (Buffer& buffer : done) state.complete(nullptr, 0, buffer.bytes, buffer.size, buffer.used);
    is_in_callback = false;
}

// False if there was no room.
bool run(const Work& work, uint32_t stream, uint32_t correlation) {
    if (!state.kinds[work.kind]) return true;
    const size_t size = size_of(work.kind);
    if (state.buffers.empty() || state.buffers.back().used + size > state.buffers.back().size) {
        hand_back(false);
        Buffer buffer;
        size_t most = 0;
        state.request(&buffer.bytes, &buffer.size, &most);
        if (!buffer.bytes) return false;
        if (state.is_zeroed && (buffer.bytes[0] || buffer.bytes[buffer.size / 2 + 1]))
            blame("not_zeroed", "request");
        state.buffers.push_back(buffer);
    }
    Buffer& buffer = state.buffers.back();
    uint8_t* record = buffer.bytes + buffer.used;
    buffer.used += size;
    std::memset(record, 0xA5, size);  // a wrong offset reads nonsense
    int64_t& end = state.stream_ends[stream % 8];
    const int64_t start = std::max(end + 1000, timestamp() + 3000);
    end = start + work.duration;
    if (!state.is_instant)
        buffer.ends = std::max(buffer.ends, end), buffer.running.push_back(record);

    const bool is_kernel = work.kind == kKernel, is_peer = work.kind == kPeerCopy;
    put(record, 0, work.kind);
    put(record, 16, state.has_zero_times ? 0 : start),
        put(record, 24, state.has_zero_times ? 0 : end);
    const size_t device = is_kernel ? 40 : 32;
    put(record, device, stream / 100), put(record, device + 4, 1), put(record, device + 8, stream);
    put(record, is_kernel ? 92 : is_peer ? 60 : 44, correlation);
    put(record, is_kernel ? 144 : is_peer ? 72 : 64, work.node);
    if (is_kernel) put(record, 104, work.name);
    if (work.kind == kCopy || is_peer) record[4] = is_peer ? 10 : 1, record[5] = 1, record[6] = 3;
    return true;
}

void call_back(int domain, uint32_t id, const void* data) {
    if (state.calls_back && state.calls[domain][id] && state.callback)
        state.callback(nullptr, domain, id, data);
}

template <class Body>
void driver_call(uint32_t id, const char* function, int result, Body body) {
    uint64_t scratch = 0, data[9] = {};
    const uint32_t correlation = __atomic_fetch_add(&state.correlation, 3, __ATOMIC_RELAXED);
    auto* bytes = reinterpret_cast<uint8_t*>(data);
    put(bytes, 8, function), put(bytes, 56, &scratch), put(bytes, 64, correlation);
    call_back(1, id, data);
    if (result == 0) body(correlation);
    put(bytes, 0, 1), put(bytes, 24, &result);
    call_back(1, id, data);
}

void announce_node(uint32_t id, uint64_t node, uint64_t original) {
    const uint64_t graph[] = {1, 1, node, original};
    const void* resource[] = {nullptr, nullptr, graph};
    call_back(3, id, resource);
}

}  // namespace

// The program's side.

EXPORT void stand_in_set(const char* name, int64_t value) {
    const std::lock_guard lock(state.mutex);
    auto& options = state.options;
    options[name] = value;
    state.version = options["version"], state.clock_rate = options["clock_rate"];
    state.clock_offset = options["clock_offset"], state.has_zero_times = options["has_zero_times"];
    state.is_instant = options["is_instant"], state.calls_back = !options["is_silent"];
    if (name == std::string("correlation")) state.correlation = uint32_t(value);
}

EXPORT bool stand_in_is_subscribed() {
    const std::lock_guard lock(state.mutex);
    return state.callback && state.kinds[kMemset];
}

EXPORT void stand_in_launch(uint32_t id, const char* name, int kind, int64_t duration,
                            uint32_t stream, int result, int64_t blocks_for) {
    driver_call(
        id, kind == kKernel ? "cuLaunchKernel" : "cuMemcpyAsync", result,
        [&](uint32_t correlation) {
            if (blocks_for) usleep(useconds_t(blocks_for / 1000));
            if (state.is_capturing) {
                state.captured.push_back(
                    {name, kind, duration, uint64_t{state.graphs} << 32 | state.captured.size()});
                return announce_node(13, state.captured.back().node, 0);
            }
            const std::lock_guard lock(state.mutex);
            state.dropped += !run({name, kind, duration}, stream, correlation);
        });
}

// As fast as there is room, which no GPU is.
EXPORT void stand_in_launch_many(const char* const* names, size_t name_count, uint64_t count) {
    for (uint64_t at = 0; at < count; ++at)
        driver_call(307, "cuLaunchKernel", 0, [&](uint32_t correlation) {
            for (;; usleep(1000)) {
                const std::lock_guard lock(state.mutex);
                if (run({names[at % name_count], kKernel, 2000}, 7, correlation)) return;
            }
        });
}

EXPORT void stand_in_synchronize() {
    driver_call(17, "cuCtxSynchronize", 0, [](uint32_t) {
        while (timestamp() < *std::max_element(state.stream_ends, state.stream_ends + 8)) continue;
    });
}

EXPORT void stand_in_begin_capture() {
    driver_call(539, "cuStreamBeginCapture_v2", 0, [](uint32_t) {});
    state.is_capturing = true, ++state.graphs, state.captured.clear();
}

// Instantiates it too.
EXPORT uint32_t stand_in_end_capture() {
    state.is_capturing = false;
    const uint32_t executable = ++state.graphs;
    for (Work work : state.captured) {
        const uint64_t original = work.node;
        work.node = uint64_t{executable} << 32 | uint32_t(original);
        announce_node(13, work.node, 0);
        announce_node(20, work.node, original);
        state.executables[executable].push_back(work);
    }
    return executable;
}

EXPORT void stand_in_replay(uint32_t executable, uint32_t stream) {
    driver_call(514, "cuGraphLaunch", 0, [&](uint32_t correlation) {
        const std::lock_guard lock(state.mutex);
        for (const Work& work : state.executables[executable])
            state.dropped += !run(work, stream, correlation);
    });
}

// As another profiler's buffer would come, once we have replaced its callbacks.
EXPORT void stand_in_complete_foreign_buffer() {
    static uint8_t foreign[4096] = {kKernel};
    state.complete(nullptr, 0, foreign, sizeof foreign, sizeof foreign);
}

// CUPTI's side.

EXPORT int cuptiGetVersion(uint32_t* version) {
    const auto lock = enter(__func__, false);
    return *version = uint32_t(state.version), 0;
}

EXPORT int cuptiGetTimestamp(uint64_t* time) {
    const auto lock = enter(__func__, false);
    return *time = uint64_t(timestamp()), 0;
}

EXPORT int cuptiSubscribe(void** handle, decltype(State::callback) callback, void*) {
    const auto lock = enter(__func__, false);
    if (state.callback || state.options["has_rival"]) return 39;
    static const int once = std::atexit([] { state.has_exited = true; });
    return *handle = &state, state.callback = callback, once;
}

EXPORT int cuptiUnsubscribe(void* handle) {
    const auto lock = enter(__func__);
    if (handle != &state) blame("wrong_handle", __func__);
    if (std::count(state.kinds, state.kinds + 64, true) || state.is_zeroed)
        blame("left_on", __func__);
    std::memset(state.calls, 0, sizeof state.calls);
    return state.callback = nullptr, 0;
}

EXPORT int cuptiEnableCallback(uint32_t is_on, void*, int domain, uint32_t id) {
    const auto lock = enter(__func__);
    if (id > 750 && state.version < 130000) return 1;
    return state.calls[domain][id] = is_on, 0;
}

EXPORT int cuptiActivitySetAttribute(int attribute, size_t* size, void* value) {
    const auto lock = enter(__func__);
    if (*size != (attribute == 5 ? 1 : sizeof(size_t))) blame("wrong_size", __func__);
    if (attribute == 5) state.is_zeroed = *static_cast<uint8_t*>(value);
    return 0;
}

EXPORT int cuptiActivityRegisterCallbacks(decltype(State::request) request,
                                          decltype(State::complete) complete) {
    const auto lock = enter(__func__);
    return state.request = request, state.complete = complete, 0;
}

EXPORT int cuptiActivityEnable(int kind) {
    const auto lock = enter(__func__);
    if (kind == 3 || kind == 51 || !state.request) blame("forbidden", __func__);
    if (state.options["enabling_fails"] && kind == kPeerCopy) return 15;
    return state.kinds[kind] = true, 0;
}

EXPORT int cuptiActivityDisable(int kind) {
    const auto lock = enter(__func__);
    return state.kinds[kind] = false, 0;
}

EXPORT int cuptiActivityFlushAll(uint32_t is_forced) {
    if (const auto lock = enter(__func__); is_forced && state.kinds[kKernel])
        blame("forced_while_recording", __func__);
    return hand_back(is_forced), 0;
}

EXPORT int cuptiActivityGetNumDroppedRecords(void*, uint32_t, size_t* dropped) {
    const auto lock = enter(__func__, false);
    return *dropped = state.dropped, state.dropped = 0, 0;
}

// With REAL_CUPTI, NVIDIA's own library walks the buffers.
EXPORT int cuptiActivityGetNextRecord(uint8_t* bytes, size_t valid, uint8_t** record) {
    using Walk = int (*)(uint8_t*, size_t, uint8_t**);
    static const char* const path = std::getenv("REAL_CUPTI");
    static const auto real =
        reinterpret_cast<Walk>(path ? dlsym(dlopen(path, RTLD_NOW), __func__) : nullptr);
    if (path) return real(bytes, valid, record);
    *record = *record ? *record + size_of(**record) : bytes;
    return *record < bytes + valid ? 0 : 12;
}

EXPORT int cuptiGetGraphNodeId(void* node, uint64_t* id) {
    return *id = reinterpret_cast<uint64_t>(node), 0;
}
