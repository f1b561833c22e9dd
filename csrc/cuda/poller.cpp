#include "cuda/poller.hpp"

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <vector>

#include "base/limits.hpp"
#include "cuda/resolver.hpp"
#include "os/clock.hpp"
#include "os/fork.hpp"
#include "os/thread.hpp"

namespace scopeline::detail::cuda {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Sinks = std::vector<std::shared_ptr<Sink>>;

// Polling competes with the application's launches for the driver's locks, so it is unhurried
// unless somebody waits.
constexpr auto hurried_pause = 100us, busy_pause = 2000us, idle_pause = 20'000us;
constexpr int quiet_rounds_until_idle = 100;  // a late round makes the pool grow
constexpr auto time_limit_to_leave = 1s;

std::atomic<std::chrono::milliseconds> time_limit{limits::gpu_wait};

class Poller {
  public:
    std::atomic<bool> running{false}, has_pending{false};

    void start() {
        const std::lock_guard lock(mutex_);
        if (running || !may_call_driver() || exiting_) return;
        thread_.join();
        // Handlers run in reverse, so this one comes before the driver's.
        if (!std::exchange(exit_handler_set_, true)) std::atexit(shut_down);
        running =
            error_boundary([&] { return thread_.start("scopeline-gpu", [this] { run(); }) == 0; });
    }

    void subscribe(std::shared_ptr<Sink> sink) {
        const std::lock_guard lock(mutex_);
        sinks_.push_back(std::move(sink));
    }

    void unsubscribe(const Sink& sink) {
        std::unique_lock lock(mutex_);
        wait(lock, time_limit.load(), [&] { return !sink.awaits_pairs(); });
        sinks_.erase(std::remove_if(sinks_.begin(), sinks_.end(),
                                    [&](const auto& known) { return known.get() == &sink; }),
                     sinks_.end());
        wait(lock, time_limit_to_leave, [&] { return !sinks_.empty(); });
    }

    void await_a_whole_round() {
        std::unique_lock lock(mutex_);
        const uint64_t issued = Context::pairs_issued(), enough = rounds_ + 2;
        wait(lock, time_limit_to_leave, [&] { return resolved_ >= issued || rounds_ >= enough; });
    }

    void exit() {
        std::unique_lock lock(mutex_);
        const uint64_t issued = Context::pairs_issued();
        wait(lock, time_limit_to_leave, [&] { return resolved_ >= issued; });
        exiting_ = true;
        wait(lock, time_limit_to_leave, [] { return false; });
        stop_calling_driver();
    }

  private:
    // Also ends once the thread has.
    template <class Done>
    void wait(std::unique_lock<std::mutex>& lock, std::chrono::milliseconds limit, Done done) {
        if (running && !done()) {
            ++waiters_;
            hurry_.notify_one();
            progress_.wait_until(lock, Clock::now() + limit, [&] { return !running || done(); });
            --waiters_;
        }
        if (!running) thread_.join();
    }

    void run() {
        std::unique_lock lock(mutex_);
        int quiet_rounds = 0;
        for (uint64_t issued = 0; !exiting_;) {
            const uint64_t issued_before = std::exchange(issued, Context::pairs_issued());
            const bool leaving = sinks_.empty();
            uint64_t oldest = 1;
            lock.unlock();
            error_boundary([&] { oldest = round(leaving, issued); });
            lock.lock();
            ++rounds_;
            if (leaving && sinks_.empty()) break;
            resolved_ = std::max(resolved_, std::min(issued, oldest - 1));
            progress_.notify_all();
            const bool quiet = issued == issued_before && resolved_ >= issued;
            quiet_rounds = quiet ? std::min(quiet_rounds + 1, quiet_rounds_until_idle) : 0;
            const bool busy = quiet_rounds < quiet_rounds_until_idle;
            hurry_.wait_for(lock, waiters_ ? hurried_pause : busy ? busy_pause : idle_pause);
        }
        running = false;
        progress_.notify_all();
    }

    // Returns the lowest sequence number still pending.
    uint64_t round(bool leaving, uint64_t issued) {
        uint64_t oldest = UINT64_MAX;
        for (Context* context = Context::newest(); context; context = context->older) {
            Resolver& resolver = resolvers_.try_emplace(context, *context).first->second;
            const PairQueue pairs = resolver.poll();
            if (pairs.front()) deliver(pairs);
            resolver.put_back(pairs);
            if (leaving) resolver.release(issued);
            oldest = std::min(oldest, resolver.oldest_pending());
        }
        has_pending = oldest != UINT64_MAX;
        if (leaving) release_primary_contexts();
        return oldest;
    }

    void deliver(const PairQueue& pairs) {
        const Ticks seen = now();
        std::unique_lock lock(mutex_);
        const Sinks sinks = sinks_;
        lock.unlock();
        for (const auto& sink : sinks) error_boundary([&] { sink->deliver(pairs.front(), seen); });
    }

    std::mutex mutex_;
    std::condition_variable hurry_, progress_;
    BackgroundThread thread_;
    Sinks sinks_;
    uint64_t resolved_ = 0, rounds_ = 0;
    int waiters_ = 0;
    bool exiting_ = false, exit_handler_set_ = false;
    std::map<Context*, Resolver> resolvers_;  // the thread's own
};

// Never destroyed; a forked child leaks it and starts another.
Poller*& poller() {
    static auto* instance = new Poller;
    return instance;
}

SCOPELINE_AT_LOAD ResetAfterFork replace_poller({[] { new (poller()) Poller; }});

}  // namespace

void keep_polling() {
    if (!is_polling()) poller()->start();
}

bool is_polling() { return poller()->running.load(std::memory_order_relaxed); }

bool has_work_pending() { return is_polling() && poller()->has_pending; }

void subscribe(std::shared_ptr<Sink> sink) { poller()->subscribe(std::move(sink)); }

void unsubscribe(const Sink& sink) { poller()->unsubscribe(sink); }

void deliver_what_has_ended() {
    if (is_polling()) poller()->await_a_whole_round();
}

void shut_down() { poller()->exit(); }

std::chrono::milliseconds longest_wait() { return time_limit; }

void set_time_limit(std::chrono::milliseconds limit) { time_limit = limit; }

}  // namespace scopeline::detail::cuda
