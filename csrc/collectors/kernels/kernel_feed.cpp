#include "collectors/kernels/kernel_feed.hpp"

#include <condition_variable>

#include "cuda/poller.hpp"
#include "os/fork.hpp"
#include "os/thread.hpp"

namespace scopeline::detail {
namespace {

using std::chrono::milliseconds;

// Making a context takes far longer than the first, so no kernel is missed.
constexpr milliseconds pause_for_driver{20}, pause_for_buffers{10}, pause_for_waiter{1};
constexpr milliseconds time_between_flushes{100}, time_to_answer{1000};

class KernelFeed {
  public:
    void add(std::shared_ptr<KernelSink> sink) {
        std::unique_lock lock(mutex_);
        sinks_.push_back({sink});
        if (!is_running_ && !is_exiting_) {
            thread_.join();
            is_running_ = thread_.start("scopeline-cupti", [this] { run(); }) == 0;
        }
        if (!is_running_) return fail("its thread could not be started");
        if (cuda::is_ready()) await_rounds(lock, cuda::longest_wait());
    }

    void catch_up() {
        std::unique_lock lock(mutex_);
        if (is_attached_) await_rounds(lock, time_to_answer);
    }

    uint64_t remove(const KernelSink& sink, Ticks from, Ticks to, milliseconds patience) {
        std::unique_lock lock(mutex_);
        if (!entry_of(sink)) return 0;
        const auto deadline = std::chrono::steady_clock::now() + patience;
        while (is_attached_ && std::chrono::steady_clock::now() < deadline &&
               awaited_launches(from, to) > 0)
            await_rounds(lock, time_to_answer);
        if (Subscription* own = entry_of(sink)) own->is_leaving = true;
        await_rounds(lock, time_to_answer);
        const auto is_own = [&](const Subscription& one) { return one.sink.get() == &sink; };
        return erase_where(sinks_, is_own) > 0 ? awaited_launches(from, to) : 0;
    }

    void give_up() {
        std::unique_lock lock(mutex_);
        gives_up_ = is_running_;
        await_rounds(lock, cuda::longest_wait());
    }

  private:
    struct Subscription {
        std::shared_ptr<KernelSink> sink;
        bool is_leaving = false;
    };

    Subscription* entry_of(const KernelSink& sink) {
        for (Subscription& one : sinks_)
            if (one.sink.get() == &sink) return &one;
        return nullptr;
    }

    // Until a round that began after now has ended.
    void await_rounds(std::unique_lock<std::mutex>& lock, milliseconds limit) {
        const uint64_t wanted = wanted_round_ = begun_ + 1;
        hurry_.notify_one();
        progress_.wait_for(lock, limit, [&] { return !is_running_ || ended_ >= wanted; });
    }

    void fail(const std::string& reason) {
        for (const Subscription& one : std::exchange(sinks_, {})) one.sink->note_failure(reason);
    }

    void deliver(const KernelBatch& batch) {
        std::unique_lock lock(mutex_);
        const std::vector<Subscription> sinks = sinks_;
        lock.unlock();
        for (const Subscription& one : sinks) one.sink->deliver(batch);
    }

    bool is_wanted() const {
        return !is_exiting_ && any_in(sinks_, [](auto& one) { return !one.is_leaving; });
    }

    void run() {
        std::unique_lock lock(mutex_);
        do {
            const bool is_awaited = wanted_round_ > begun_++;
            const bool gives_up = std::exchange(gives_up_, false),
                       goes_on = is_wanted() && !gives_up;
            lock.unlock();
            std::string reason = error_boundary([&] { return round(goes_on, is_awaited); });
            lock.lock();
            error_boundary([&] {
                if (gives_up) reason = "torch.profiler was started, and needs CUPTI for itself";
                if (!reason.empty()) fail(reason);
            });
            for (const Subscription& one : sinks_)
                if (is_attached_) one.sink->note_attached();
            ++ended_;
            progress_.notify_all();
            if (!is_attached_ && !is_wanted()) break;
            hurry_.wait_for(lock, wanted_round_ > begun_ || is_awaited ? pause_for_waiter
                                  : is_attached_                       ? pause_for_buffers
                                                                       : pause_for_driver);
        } while (true);
        is_running_ = gives_up_ = false;
        progress_.notify_all();
    }

    std::string round(bool goes_on, bool is_awaited) {
        const KernelReader::Take take = [this](const KernelBatch& batch) { deliver(batch); };
        if (!is_attached_) return goes_on && cuda::is_ready() ? attach() : "";
        std::string reason;
        if (goes_on) {
            const auto time = std::chrono::steady_clock::now();
            const bool is_due = is_awaited || time - flushed_ >= time_between_flushes;
            if (is_due) cupti::flush(false), flushed_ = time;
            if (is_due || cupti::has_full_buffers()) reason = reader_.read(take);
            if (reason.empty()) return reason;
        }
        reader_.detach(take);
        is_attached_ = false;
        return reason;
    }

    std::string attach() {
        std::string reason = reader_.attach();
        is_attached_ = reason.empty();
        // Handlers run in reverse, so this one comes before those of CUPTI and the driver.
        if (is_attached_ && !std::exchange(has_exit_handler_, true)) std::atexit(leave_at_exit);
        return reason;
    }

    static void leave_at_exit();

    std::mutex mutex_;
    std::condition_variable hurry_, progress_;
    BackgroundThread thread_;
    std::vector<Subscription> sinks_;
    uint64_t begun_ = 0, ended_ = 0, wanted_round_ = 0;
    bool is_running_ = false, is_exiting_ = false, gives_up_ = false;
    std::atomic<bool> is_attached_{false};

    // The thread's own.
    KernelReader reader_;
    std::chrono::steady_clock::time_point flushed_;
    bool has_exit_handler_ = false;
};

// Never destroyed; a forked child leaks it and starts another.
KernelFeed& kernel_feed() {
    static auto* const instance = new KernelFeed;
    return *instance;
}

SCOPELINE_AT_LOAD ResetAfterFork replace_feed({[] { new (&kernel_feed()) KernelFeed; }});

void KernelFeed::leave_at_exit() {
    KernelFeed& feed = kernel_feed();
    std::unique_lock lock(feed.mutex_);
    feed.is_exiting_ = true;
    feed.await_rounds(lock, time_to_answer);
}

}  // namespace

void feed_kernels_to(std::shared_ptr<KernelSink> sink) { kernel_feed().add(std::move(sink)); }

void deliver_ended_kernels() { kernel_feed().catch_up(); }

uint64_t stop_feeding(const KernelSink& sink, Ticks from, Ticks to, bool has_lost_records) {
    // A launch whose record was dropped is awaited for ever.
    const milliseconds limit = cuda::longest_wait();
    return kernel_feed().remove(sink, from, to,
                                has_lost_records ? std::min(limit, time_between_flushes) : limit);
}

void give_up_kernels() noexcept {
    error_boundary([] { kernel_feed().give_up(); });
}

}  // namespace scopeline::detail
