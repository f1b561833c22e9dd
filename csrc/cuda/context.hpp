// What we keep for one CUDA context: its pool of events, and its health.
// Its lock guards a few pointers, and is never held across a call to the driver.
#pragma once

#include <atomic>
#include <mutex>

#include <thread>
#include "cuda/pair.hpp"

namespace scopeline::detail::cuda {

// Half the cost of a mutex, for sections of a few instructions.
class SpinLock {
  public:
    void lock() {
        while (held_.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
    }
    void unlock() { held_.store(false, std::memory_order_release); }

  private:
    std::atomic<bool> held_{false};
};

class Context {
  public:
    const ContextHandle handle;
    // A reset can bring the same handle back with all our events dead, but not the same id.
    const unsigned long long id;
    const int device;
    Context* older = nullptr;

    // For the thread's current context. Never freed.
    static Context* of_current(ContextHandle handle, Result& failure);
    static Context* newest();

    // Pairs that have been handed in with a subject, in all contexts.
    static uint64_t pairs_issued();

    // Once this is not `no`, the context's handles are left alone for good.
    Skip unusable() const { return unusable_.load(std::memory_order_relaxed); }
    bool may_call() const { return unusable() == Skip::no && may_call_driver(); }
    Skip check_alive();
    Skip note_failure(Result failure);
    void note_success();
    void disable(Skip reason) { unusable_ = reason; }

    // With the context current. Without a pair, sets `skip`.
    Pair* take_pair(Skip& skip);
    void hand_in(Pair* pair);

    // For the poller.
    PairQueue take_handed_in();
    PairQueue take_pool();
    void recycle(PairQueue& pairs);
    void destroy(Pair* pair);

  private:
    Context(ContextHandle context, unsigned long long context_id, int ordinal)
        : handle(context), id(context_id), device(ordinal) {}
    Skip grow();

    std::atomic<Skip> unusable_{Skip::no};
    std::atomic<int> failures_in_a_row_{0};
    std::atomic<size_t> pairs_{0};
    std::atomic<bool> out_of_memory_{false};

    SpinLock lock_;
    PairQueue pool_, handed_in_;
};

// The active primary context of a device, or null. It never creates one.
ContextHandle primary_context(int device, Result& failure);
void release_primary_contexts();

}  // namespace scopeline::detail::cuda
