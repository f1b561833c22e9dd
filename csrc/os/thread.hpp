// Threads of our own, and what we ask of the program's.
#pragma once

#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include "base/error_boundary.hpp"

namespace scopeline::detail {

// An error boundary for what may wait or touch a file. A thread that is cancelled there would
// unwind through functions that cannot throw, and end the process.
template <class Action>
auto uncancellably(Action action) noexcept {
    struct Postponed {
        int state;
        Postponed() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state); }
        ~Postponed() { pthread_setcancelstate(state, nullptr); }
    } postponed;
    return error_boundary(action);
}

// For the calling thread: those listed, or else all.
class BlockedSignals {
  public:
    explicit BlockedSignals(std::initializer_list<int> signals = {}) {
        signals.size() ? sigemptyset(&blocked) : sigfillset(&blocked);
        for (int signal : signals) sigaddset(&blocked, signal);
        pthread_sigmask(SIG_BLOCK, &blocked, &before_);
    }
    BlockedSignals(const BlockedSignals&) = delete;
    ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

    sigset_t blocked;

  private:
    sigset_t before_;
};

// It takes none of the program's signals. Unlike std::thread, a fork's copy can be destroyed.
class BackgroundThread {
  public:
    // Returns 0 or an errno value.
    int start(const char* name, std::function<void()> run) {
        using Task = std::pair<const char*, std::function<void()>>;
        auto task = std::make_unique<Task>(name, std::move(run));
        const auto body = [](void* given) -> void* {
            const std::unique_ptr<Task> own(static_cast<Task*>(given));
            pthread_setname_np(pthread_self(), own->first);
            return own->second(), nullptr;
        };
        const BlockedSignals all;
        pthread_t thread;
        const int error = pthread_create(&thread, nullptr, body, task.get());
        if (error == 0) task.release(), thread_ = thread;
        return error;
    }

    // Both do nothing the second time.
    void join() {
        if (const auto thread = std::exchange(thread_, std::nullopt))
            pthread_join(*thread, nullptr);
    }
    void detach() {
        if (const auto thread = std::exchange(thread_, std::nullopt)) pthread_detach(*thread);
    }

  private:
    std::optional<pthread_t> thread_;
};

inline void do_nothing() {}

// One T for each thread, with no static TLS. It outlasts the thread's thread_local objects.
template <class T, void (*at_exit)() = do_nothing>
T& thread_specific() {
    static const pthread_key_t key = [] {
        const auto destroy = [](void* value) { at_exit(), delete static_cast<T*>(value); };
        pthread_key_t created;
        if (pthread_key_create(&created, destroy) != 0) throw std::bad_alloc();
        return created;
    }();
    if (void* value = pthread_getspecific(key)) return *static_cast<T*>(value);
    auto value = std::make_unique<T>();
    if (pthread_setspecific(key, value.get()) != 0) throw std::bad_alloc();
    return *value.release();
}

inline std::string system_thread_name() {
    char name[16] = "";
    pthread_getname_np(pthread_self(), name, sizeof name);
    return name;
}

// With no cancellation point, which sleep_for() is.
inline void sleep_a_millisecond() {
    const timespec time{0, 1'000'000};
    syscall(SYS_nanosleep, &time, nullptr);
}

}  // namespace scopeline::detail
