// A plain thread pool. Only submit() knows of the profiler.
#pragma once

#include <condition_variable>
#include <future>
#include <mutex>
#include <queue>
#include <scopeline/scopeline.hpp>
#include <thread>
#include <vector>

class Pool {
  public:
    explicit Pool(int threads) {
        while (threads-- > 0) threads_.emplace_back([this] { serve(); });
    }

    ~Pool() {
        for (size_t at = 0; at < threads_.size(); ++at) push({});
        for (std::thread& thread : threads_) thread.join();
    }

    // The work is filed under the scope that submits it.
    template <class Work>
    std::future<void> submit([[maybe_unused]] const char* name, Work work) {
        std::packaged_task<void()> task([=, parent = scopeline::here()] {
            SCOPELINE_DYNAMIC_SCOPE_UNDER(parent, name);
            work();
        });
        std::future<void> done = task.get_future();
        push(std::move(task));
        return done;
    }

  private:
    void push(std::packaged_task<void()> task) {
        const std::lock_guard lock(mutex_);
        tasks_.push(std::move(task));
        has_task_.notify_one();
    }

    void serve() {
        for (;;) {
            std::unique_lock lock(mutex_);
            has_task_.wait(lock, [&] { return !tasks_.empty(); });
            std::packaged_task<void()> task = std::move(tasks_.front());
            tasks_.pop();
            lock.unlock();
            if (!task.valid()) return;
            task();
        }
    }

    std::mutex mutex_;
    std::condition_variable has_task_;
    std::queue<std::packaged_task<void()>> tasks_;
    std::vector<std::thread> threads_;
};
