// Everything the simulated driver knows. One mutex guards it, and no object is ever freed, so a
// dead handle can be told from one that never existed.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "timeline.hpp"

namespace stand_in {

constexpr int kMaxDevices = 4;

struct Event;
struct Stream;

struct Context {
    int device = 0;
    bool primary = false;
    bool alive = false;
    unsigned long long id = 0;
    int retains = 0;
    int profiler_retains = 0;
    Result fault = kSuccess;
    Stream* legacy_stream = nullptr;
    std::map<std::uint64_t, Stream*> per_thread_streams;
};

struct GraphNode {
    Nanoseconds duration;
    Event* recorded_event;
};

// Also serves as the graph, and as the executable graph, once it has ended.
struct Capture {
    CaptureMode mode = kGlobal;
    std::uint64_t thread = 0;
    Stream* origin = nullptr;
    bool invalidated = false;
    bool ended = false;
    std::vector<GraphNode> nodes;
};

struct Stream {
    Context* context = nullptr;
    bool alive = true;
    bool blocking = true;
    bool is_green = false;
    bool made_by_profiler = false;
    unsigned long long id = 0;
    Capture* capture = nullptr;
    std::shared_ptr<Queue> queue;
};

struct Event {
    Context* context = nullptr;
    bool alive = true;
    bool timed = true;
    bool made_by_profiler = false;
    WorkPtr marker;
    bool seen_complete = false;
    bool last_record_failed = false;
    Capture* captured_in = nullptr;
    bool owned_by_graph = false;
};

struct Device {
    Context* primary = nullptr;
    DeviceClock clock;
};

// Described where they are set, in driver.py.
struct Options {
    std::int64_t device_count = 2;
    std::int64_t driver_version = 13000;
    std::int64_t unusable_with = kSuccess;
    std::int64_t instant_private_markers = true;
    std::int64_t instant_idle_markers = false;
    std::int64_t marker_latency_ns = 0;
    std::int64_t queue_limit = 0;
    std::int64_t allow_synchronize = false;
    std::int64_t require_relaxed_reads = true;
    std::int64_t events_need_context = true;
    std::int64_t elapsed_breaks_capture = true;
    std::int64_t create_breaks_capture = true;
    std::int64_t record_breaks_capture = false;
    std::int64_t elapsed_v2_hides_faults = true;
    std::int64_t reset_changes_id = true;
    std::int64_t abort_after_exit = false;
    std::int64_t exit_linger_ns = 5'000'000;
};

struct Injection {
    std::int64_t calls_to_skip;
    std::int64_t times;
    Result result;
    bool sticky;
};

struct Pause {
    std::int64_t calls_to_skip = 0;
    bool armed = false;
    std::int64_t waiting = 0;
};

struct Function {
    std::map<std::int64_t, std::int64_t> calls_by_thread;
    std::vector<Injection> injections;
    Pause pause;
};

enum class Phase { kLoaded, kInitialized, kForked, kShutDown, kExited };

struct World {
    World();

    std::mutex mutex;
    Phase phase = Phase::kLoaded;
    Options options;
    Timeline timeline;
    Device devices[kMaxDevices];
    std::set<Context*> contexts;
    std::set<Stream*> streams;
    std::set<Event*> events;
    std::set<Capture*> open_captures;
    std::set<Capture*> graphs;
    unsigned long long last_id = 0;

    std::map<std::string, Function> functions;
    std::string violations;
    bool profiler_attached = false;
    std::int64_t live_events = 0;
    std::int64_t peak_events = 0;
};

// Has no destructor, so that it still works while its thread is being torn down.
struct Thread {
    static constexpr int kMaxDepth = 64;

    Context* stack[kMaxDepth];
    int depth;
    int profiler_pushes;
    CaptureMode mode;
    CaptureMode application_mode;
    bool is_application;
    bool told_of_shutdown;
    std::uint64_t serial;

    Context* current() const { return depth ? stack[depth - 1] : nullptr; }
};

World& world();
Thread& this_thread();

// While set, the calls that a scope needs skip the lock, the model and all bookkeeping.
extern std::atomic<bool> cheap_mode;
inline bool is_cheap() { return cheap_mode.load(std::memory_order_relaxed); }

void log_violation(const char* kind, const char* function);
void fault_every_context(Result fault);
Stream& create_stream(Context& context, bool blocking);
void destroy_event(Event& event);

}  // namespace stand_in
