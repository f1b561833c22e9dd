#include "runtime/termination.hpp"

#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace scopeline::detail {
namespace {

constexpr time_t seconds_held = 1, seconds_until_death = 5;

std::atomic<Bell*> bells[8];
std::atomic<bool> terminating;
std::atomic<pid_t> installed_in;

using Handler = void (*)(int, siginfo_t*, void*);
constexpr Handler default_action = nullptr;

void on_terminate(int, siginfo_t*, void*);

bool handler_is(Handler handler) {
    struct sigaction current;
    return sigaction(SIGTERM, nullptr, &current) == 0 && current.sa_sigaction == handler;
}

void set_handler(Handler handler) {
    struct sigaction action{};
    action.sa_sigaction = handler;
    action.sa_flags = handler ? SA_SIGINFO | SA_RESTART | SA_NODEFER : 0;
    sigaction(SIGTERM, &action, nullptr);
}

bool nobody_delays() {
    return std::none_of(std::begin(bells), std::end(bells), [](auto& bell) { return bell.load(); });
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
    if (!handler_is(on_terminate)) return;
    const int kept = errno;
    if (signal && signal->si_code == SI_TIMER) die();
    if (!terminating.exchange(true)) {
        if (installed_in != getpid() || nobody_delays() || !arm_deadline()) die();
        for (auto& slot : bells)
            if (Bell* bell = slot) ring(*bell);
        // The program should get no further. But it may be amid an update that the writers wait
        // for.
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
        if (getpid() != 1 && !terminating && handler_is(default_action)) set_handler(on_terminate);
        return;
    }
}

TerminationDelay::~TerminationDelay() {
    if (slot_) *slot_ = nullptr;
    if (!nobody_delays()) return;
    if (handler_is(on_terminate)) set_handler(default_action);
    if (terminating) die();
}

bool is_terminating() { return terminating; }

void forget_termination_after_fork() {
    for (auto& slot : bells) slot = nullptr;
    terminating = false;
    if (installed_in.exchange(0) && handler_is(on_terminate)) set_handler(default_action);
}

}  // namespace scopeline::detail
