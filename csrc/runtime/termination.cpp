#include "runtime/termination.hpp"

#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <cerrno>
#include <thread>

namespace scopeline::detail {
namespace {

constexpr time_t seconds_held = 1, seconds_until_death = 5;

std::atomic<Bell*> bells[8];
std::atomic<bool> terminating, exiting;
std::atomic<pid_t> installed_in;

using Handler = void (*)(int, siginfo_t*, void*);
constexpr Handler default_action = nullptr;

void on_terminate(int, siginfo_t*, void*);

struct sigaction current_action() {
    struct sigaction current{};
    sigaction(SIGTERM, nullptr, &current);
    return current;
}

// Returns what was there.
struct sigaction set_handler(Handler handler) {
    struct sigaction action{}, before{};
    action.sa_sigaction = handler;
    action.sa_flags = handler ? SA_SIGINFO | SA_RESTART | SA_NODEFER : 0;
    sigaction(SIGTERM, &action, &before);
    return before;
}

void replace_handler(Handler expected, Handler handler) {
    if (current_action().sa_sigaction != expected) return;
    // Another thread of the program may have set its own in between.
    if (const struct sigaction before = set_handler(handler); before.sa_sigaction != expected)
        sigaction(SIGTERM, &before, nullptr);
}

bool nobody_delays() {
    return std::none_of(std::begin(bells), std::end(bells), [](auto& bell) { return bell.load(); });
}

void ring_all() {
    for (auto& slot : bells)
        if (Bell* bell = slot) ring(*bell);
}

// In case a write hangs. By system call: before glibc 2.34, the functions need one more library.
bool arm_deadline() {
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = SIGTERM;
    const itimerspec once{{}, {seconds_until_death, 0}};
    int timer;
    return syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) == 0 &&
           syscall(SYS_timer_settime, timer, 0, &once, nullptr) == 0;
}

void die() {
    set_handler(default_action);
    kill(getpid(), SIGTERM);
}

// A second signal changes nothing: a launcher often passes on one that its whole group was sent.
void on_terminate(int, siginfo_t* signal, void*) {
    // A later handler that calls the earlier ones has chosen what the signal means.
    const struct sigaction current = current_action();
    if (current.sa_sigaction != on_terminate) return;
    const int kept = errno;
    // A program that puts this handler back through signal() leaves it with no `signal` to read.
    if (current.sa_flags & SA_SIGINFO ? signal && signal->si_code == SI_TIMER : terminating.load())
        die();
    if (!terminating.exchange(true)) {
        if (installed_in != getpid() || nobody_delays() || !arm_deadline()) die();
        ring_all();
        // The program should get no further. But it may hold a lock that the writers wait for.
        for (timespec left{seconds_held, 0}; nanosleep(&left, &left) != 0;) {
        }
    }
    errno = kept;
}

}  // namespace

TerminationDelay::TerminationDelay(Bell& bell) {
    for (auto& slot : bells) {
        if (Bell* vacant = nullptr; !slot.compare_exchange_strong(vacant, &bell)) continue;
        slot_ = &slot;
        installed_in = getpid();
        // For process 1, the default is to ignore it.
        if (getpid() != 1 && !terminating) replace_handler(default_action, on_terminate);
        return;
    }
}

TerminationDelay::~TerminationDelay() {
    if (slot_) *slot_ = nullptr;
    if (!nobody_delays()) return;
    replace_handler(on_terminate, default_action);
    if (terminating) die();
    if (!nobody_delays()) replace_handler(default_action, on_terminate);  // one has just begun
}

bool is_terminating() { return terminating || exiting; }

bool is_in_signal_handler() {
    bool found = false;
    const auto look = [](_Unwind_Context* frame, void* result) {
        int was_interrupted = 0;
        _Unwind_GetIPInfo(frame, &was_interrupted);
        *static_cast<bool*>(result) = was_interrupted;
        return was_interrupted ? _URC_END_OF_STACK : _URC_NO_REASON;
    };
    _Unwind_Backtrace(look, &found);
    return found;
}

void await_last_writes() {
    if (installed_in != getpid()) return;
    exiting = true;
    ring_all();
    const Deadline deadline = Deadline::clock::now() + std::chrono::seconds(seconds_until_death);
    while (!nobody_delays() && Deadline::clock::now() < deadline)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void forget_termination_after_fork() {
    for (auto& slot : bells) slot = nullptr;
    terminating = exiting = false;
    if (installed_in.exchange(0)) replace_handler(on_terminate, default_action);
}

}  // namespace scopeline::detail
