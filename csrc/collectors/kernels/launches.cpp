#include "collectors/kernels/launches.hpp"

#include "collectors/kernels/catalogue.hpp"
#include "collectors/kernels/graph_nodes.hpp"
#include "cuda/activity.hpp"
#include "os/fork.hpp"
#include "os/thread.hpp"
#include "session/this_thread.hpp"

namespace scopeline::detail {
namespace {

// A kernel's record has the correlation of its launch, and those count up. So the latest launches
// lie in a ring, each with its correlation, its place plus 1, and whether a record is awaited.
struct LaunchNote {
    std::atomic<uint64_t> word;
    std::atomic<Ticks> time;
};
constexpr uint64_t is_noted_bit = 1 << 30, is_awaited_bit = uint64_t{1} << 31,
                   place_mask = is_noted_bit - 1;

std::atomic<LaunchNote*> launch_notes{nullptr};  // never freed
std::atomic<bool> is_listening{false};
Relaxed<Ticks> least_blocking_ticks;
std::vector<BlockingCall>* blocking_calls = nullptr;  // under the catalogue's lock

SCOPELINE_AT_LOAD ResetAfterFork stop_listening({[] {
    is_listening = false;
    blocking_calls = nullptr;
}});

enum class CallKind : uint8_t { other, launch, copy, memset, sync, capture };

constexpr auto call_kinds = [] {
    std::array<CallKind, 1024> kinds{};
    for (uint32_t id : cupti::kernel_launches) kinds[id] = CallKind::launch;
    for (uint32_t id : cupti::copies) kinds[id] = CallKind::copy;
    for (uint32_t id : cupti::memsets) kinds[id] = CallKind::memset;
    for (uint32_t id : cupti::synchronisations) kinds[id] = CallKind::sync;
    for (uint32_t id : cupti::capture_starts) kinds[id] = CallKind::capture;
    return kinds;
}();

struct KnownPlaces {
    explicit KnownPlaces(Recorder&) {}

    uint64_t latest_key = 0;
    uint32_t latest = none;
    std::unordered_map<uint64_t, uint32_t> by_key;
};

// The driver's call that a thread is in.
struct RunningLaunch {
    LaunchNote* note = nullptr;
};

// A thread that has no recorder has no scope, and must not be given a row.
Recorder* launching_recorder() { return own_recorder() ? synced_recorder() : nullptr; }

const Node* open_node() {
    Recorder* recorder = launching_recorder();
    return recorder ? recorder->current.acquire() : nullptr;
}

uint32_t open_place() {
    Recorder* recorder = launching_recorder();
    if (!recorder) return none;
    const Node& node = *recorder->current.acquire();
    KnownPlaces& known = recorder->state_for<KnownPlaces>();
    if (node.key == known.latest_key) return known.latest;
    auto place = known.by_key.find(node.key);
    if (place == known.by_key.end()) {
        const std::lock_guard lock(kernel_catalogue().mutex);
        const uint32_t slot = kernel_catalogue().places.slot_for(recorder->thread, node, node.key);
        place = known.by_key.emplace(node.key, slot).first;
    }
    known.latest_key = node.key;
    return known.latest = place->second;
}

LaunchNote& note_for(uint32_t correlation) {
    return launch_notes.load(std::memory_order_relaxed)[correlation % limits::noted_launches];
}

// Whoever else stores meanwhile stores the same, unless the ring has gone round.
void stop_awaiting(LaunchNote& note) {
    note.word.store(note.word.load(std::memory_order_relaxed) & ~is_awaited_bit,
                    std::memory_order_relaxed);
}

void on_entry(CallKind kind, const cupti::CallData& call) {
    if (kind == CallKind::capture) return note_capture_start(open_node());
    LaunchNote& note = note_for(call.correlation);
    thread_specific<RunningLaunch>().note = &note;
    if (kind == CallKind::sync) return void(*call.scratch = now());
    const uint32_t place = open_place() + 1;
    note.time.store(*call.scratch = now(), std::memory_order_relaxed);
    // A copy of no bytes leaves no record, so nobody waits for copies.
    note.word.store(uint64_t{call.correlation} << 32 | is_noted_bit | place |
                        (kind == CallKind::launch ? is_awaited_bit : 0),
                    std::memory_order_release);
}

void note_if_blocking(const cupti::CallData& call) {
    const Ticks start = *call.scratch, end = now();
    if (ticks_between(start, end) < least_blocking_ticks || !own_recorder()) return;
    const std::lock_guard lock(kernel_catalogue().mutex);
    if (!blocking_calls) blocking_calls = new std::vector<BlockingCall>;
    if (blocking_calls->size() < limits::kernel_spans)
        blocking_calls->push_back({call.function, own_recorder()->thread, start, end});
}

void on_exit(CallKind kind, const cupti::CallData& call) {
    if (kind == CallKind::capture) return;
    LaunchNote* note = std::exchange(thread_specific<RunningLaunch>().note, nullptr);
    if (!note) return;  // it began before we listened
    if (kind == CallKind::launch && call.result && *call.result != 0) stop_awaiting(*note);
    if (kind == CallKind::copy || kind == CallKind::sync) note_if_blocking(call);
}

uint64_t number_of_node(void* node) {
    uint64_t id = 0;
    return cupti::library().cuptiGetGraphNodeId(node, &id) == cupti::success ? id : 0;
}

void on_graph_node(uint32_t id, const cupti::GraphData& graph) {
    if (id == cupti::node_cloned)
        return note_cloned_node(number_of_node(graph.node), number_of_node(graph.original_node));
    LaunchNote* note = thread_specific<RunningLaunch>().note;
    if (!note) return;  // it was built by hand, or by instantiating
    stop_awaiting(*note);
    note_captured_node(number_of_node(graph.node), open_node());
}

}  // namespace

void on_cupti_call(void*, int domain, uint32_t id, const void* data) noexcept {
    if (!is_listening.load(std::memory_order_acquire)) return;
    error_boundary([&] {
        if (domain == cupti::resource_domain &&
            (id == cupti::node_created || id == cupti::node_cloned))
            return on_graph_node(id, *static_cast<const cupti::ResourceData*>(data)->graph);
        if (domain != cupti::driver_domain || id >= call_kinds.size()) return;
        const auto& call = *static_cast<const cupti::CallData*>(data);
        if (const CallKind kind = call_kinds[id]; kind != CallKind::other)
            call.is_exit ? on_exit(kind, call) : on_entry(kind, call);
    });
}

void listen_to_launches(double nanoseconds_per_tick) {
    constexpr double least_blocking_nanoseconds = 20'000;
    least_blocking_ticks = Ticks(least_blocking_nanoseconds / nanoseconds_per_tick);
    if (!launch_notes) launch_notes = new LaunchNote[limits::noted_launches]();
    is_listening = true;
}

void ignore_launches() { is_listening = false; }

std::optional<NotedLaunch> launch_with(uint32_t correlation) {
    LaunchNote& note = note_for(correlation);
    const uint64_t word = note.word.load(std::memory_order_acquire);
    if (word >> 32 != correlation || !(word & is_noted_bit)) return std::nullopt;
    if (word & is_awaited_bit) stop_awaiting(note);
    return NotedLaunch{uint32_t(word & place_mask) - 1, note.time.load(std::memory_order_relaxed)};
}

std::vector<BlockingCall> take_blocking_calls() {
    const std::lock_guard lock(kernel_catalogue().mutex);
    return blocking_calls ? std::exchange(*blocking_calls, {}) : std::vector<BlockingCall>();
}

uint64_t awaited_launches(Ticks from, Ticks to) {
    const LaunchNote* notes = launch_notes;
    if (!notes) return 0;
    return uint64_t(
        std::count_if(notes, notes + limits::noted_launches, [&](const LaunchNote& note) {
            if (!(note.word.load(std::memory_order_relaxed) & is_awaited_bit)) return false;
            const Ticks time = note.time.load(std::memory_order_relaxed);
            return !is_before(time, from) && is_before(time, to);
        }));
}

}  // namespace scopeline::detail
