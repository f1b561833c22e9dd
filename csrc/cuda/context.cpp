#include "cuda/context.hpp"

#include <utility>

#include "base/limits.hpp"
#include "cuda/thread_state.hpp"
#include "os/fork.hpp"

namespace scopeline::detail::cuda {
namespace {

constexpr int pairs_per_growth = 8;
constexpr int most_failures_in_a_row = 16;
constexpr int most_devices = 64;

std::atomic<Context*> newest_context{nullptr};
std::atomic<uint64_t> issued_pairs{0};
std::atomic<ContextHandle> retained[most_devices];

// A driver older than 12.0 has no ids.
Result id_of(ContextHandle handle, unsigned long long& id) {
    id = 0;
    return driver().cuCtxGetId ? driver().cuCtxGetId(handle, &id) : success;
}

}  // namespace

Context* Context::of_current(ContextHandle handle, Result& failure) {
    unsigned long long id;
    if ((failure = id_of(handle, id)) != success) return nullptr;
    for (;;) {
        Context* first = newest();
        for (Context* known = first; known; known = known->older)
            if (known->handle == handle && known->id == id &&
                known->unusable() != Skip::unavailable)
                return known;
        int device;
        if ((failure = driver().cuCtxGetDevice(&device)) != success) return nullptr;
        std::unique_ptr<Context> added(new Context(handle, id, device));
        added->older = first;
        if (newest_context.compare_exchange_strong(first, added.get())) return added.release();
    }
}

Context* Context::newest() { return newest_context.load(std::memory_order_acquire); }

SCOPELINE_AT_LOAD ResetAfterFork forget_contexts({[] { newest_context = nullptr; }});

uint64_t Context::pairs_issued() { return issued_pairs; }

Skip Context::check_alive() {
    if (!may_call_driver()) return Skip::unavailable;
    if (unusable() != Skip::no) return unusable();
    unsigned long long present_id;
    const Result result = id_of(handle, present_id);
    if (result == success && present_id == id) return Skip::no;
    // Whatever the failure, the handles can no longer be trusted.
    if (result != success && classify(result) == Skip::error) return unusable_ = Skip::error;
    if (may_call_driver()) note_unavailable("the CUDA context was destroyed or reset");
    return unusable_ = Skip::unavailable;
}

Skip Context::note_failure(Result failure) {
    const Skip skip = classify(failure);
    const bool keeps_failing =
        skip == Skip::error && ++failures_in_a_row_ >= most_failures_in_a_row;
    if (keeps_failing || is_sticky(failure) || is_destroyed_context(failure)) unusable_ = skip;
    return skip;
}

void Context::note_success() {
    if (failures_in_a_row_.load(std::memory_order_relaxed) != 0) failures_in_a_row_ = 0;
}

Pair* Context::take_pair(Skip& skip) {
    for (skip = Skip::no;; skip = grow()) {
        const std::lock_guard lock(lock_);
        if (Pair* pair = pool_.pop()) {
            // The poller's core wrote to the next one last.
            for (size_t offset = 0; offset < sizeof(Pair); offset += 64)
                __builtin_prefetch(reinterpret_cast<const void*>(uintptr_t(pool_.front()) + offset),
                                   1);
            skip = Skip::no;
            return pair;
        }
        if (skip != Skip::no) return nullptr;
    }
}

Skip Context::grow() {
    if (out_of_memory_ || pairs_ >= limits::gpu_pairs) return Skip::pool_full;
    const RelaxedMode relaxed;
    if (relaxed.result != success) return note_failure(relaxed.result);
    for (int count = 0; count < pairs_per_growth; ++count) {
        auto* pair = new Pair{this, nullptr, nullptr};
        ++pairs_;
        for (EventHandle* event : {&pair->start, &pair->end}) {
            const Result result = driver().cuEventCreate(event, 0);
            if (result == success) continue;
            *event = nullptr;
            out_of_memory_ = result == out_of_memory;
            const Skip skip = out_of_memory_ ? Skip::pool_full : note_failure(result);
            destroy(pair);
            return skip;
        }
        const std::lock_guard lock(lock_);
        pool_.push(pair);
    }
    return Skip::no;
}

void Context::hand_in(Pair* pair) {
    const std::lock_guard lock(lock_);
    // Under the lock, so that the poller finds every pair up to a count that it has read.
    pair->sequence = pair->subject.log ? ++issued_pairs : 0;
    handed_in_.push(pair);
}

PairQueue Context::take_handed_in() {
    const std::lock_guard lock(lock_);
    return std::exchange(handed_in_, {});
}

PairQueue Context::take_pool() {
    out_of_memory_ = false;
    const std::lock_guard lock(lock_);
    return std::exchange(pool_, {});
}

void Context::recycle(PairQueue& pairs) {
    const std::lock_guard lock(lock_);
    pool_.take_all(pairs);
}

// Destroying an event that is still pending is legal, and does not wait.
void Context::destroy(Pair* pair) {
    for (EventHandle event : {pair->start, pair->end}) {
        if (!event || !may_call()) continue;
        if (const Result result = driver().cuEventDestroy_v2(event)) note_failure(result);
    }
    --pairs_;
    delete pair;
}

ContextHandle primary_context(int ordinal, Result& failure) {
    int device, active = 0;
    unsigned flags;
    if (ordinal < 0 || ordinal >= most_devices) return nullptr;
    if ((failure = driver().cuDeviceGet(&device, ordinal)) != success) return nullptr;
    if ((failure = driver().cuDevicePrimaryCtxGetState(device, &flags, &active)) != success ||
        !active)
        return nullptr;
    ContextHandle known = retained[ordinal], handle;
    if (known) return known;
    if ((failure = driver().cuDevicePrimaryCtxRetain(&handle, device)) != success) return nullptr;
    if (!retained[ordinal].compare_exchange_strong(known, handle))
        driver().cuDevicePrimaryCtxRelease_v2(device);
    return handle;
}

void release_primary_contexts() {
    for (int ordinal = 0, device; ordinal < most_devices && may_call_driver(); ++ordinal)
        if (retained[ordinal].exchange(nullptr) &&
            driver().cuDeviceGet(&device, ordinal) == success)
            driver().cuDevicePrimaryCtxRelease_v2(device);
}

}  // namespace scopeline::detail::cuda
