#include "os/termination.hpp"

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <thread>
#include "os/fork.hpp"

// Null in a process that has no Python.
extern "C" [[gnu::weak, gnu::visibility("default")]] int Py_IsInitialized();

namespace scopeline::detail {
namespace {

constexpr std::initializer_list<int> delayed_signals = {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2};
constexpr time_t seconds_held = 1, seconds_until_death = 5;

std::atomic<Futex*> sleepers[8];
std::atomic<int> terminating;  // the signal
std::atomic<bool> exiting, is_own_choice;
std::atomic<uint32_t> handled_by_program;  // a bit for each signal that it has had a handler for
std::atomic<pid_t> installed_in;

using Handler = void (*)(int, siginfo_t*, void*);
constexpr Handler default_action = nullptr;

void on_terminate(int, siginfo_t*, void*);

struct sigaction current_action(int signal) {
    struct sigaction current{};
    sigaction(signal, nullptr, &current);
    return current;
}

// Returns what was there.
struct sigaction set_handler(int signal, Handler handler) {
    struct sigaction action{}, before{};
    action.sa_sigaction = handler;
    action.sa_flags = handler ? SA_SIGINFO | SA_RESTART | SA_NODEFER : 0;
    sigaction(signal, &action, &before);
    return before;
}

void replace_handler(int signal, Handler expected, Handler handler) {
    if (current_action(signal).sa_sigaction != expected) return;
    // Another thread of the program may have set its own in between.
    if (const struct sigaction before = set_handler(signal, handler);
        before.sa_sigaction != expected)
        sigaction(signal, &before, nullptr);
}

// Python, as it starts, takes SIGINT only if nobody has.
bool python_has_yet_to_start() { return Py_IsInitialized && !Py_IsInitialized(); }

void install_handlers() {
    if (getpid() == 1 || terminating) return;  // for process 1, the default is to ignore them
    for (int signal : delayed_signals) {
        const Handler known = current_action(signal).sa_sigaction;
        if (known != default_action && known != on_terminate) handled_by_program |= 1u << signal;
        if (signal != SIGINT || !python_has_yet_to_start())
            replace_handler(signal, default_action, on_terminate);
    }
}

void remove_handlers() {
    for (int signal : delayed_signals) replace_handler(signal, on_terminate, default_action);
}

bool nobody_delays() {
    return std::none_of(std::begin(sleepers), std::end(sleepers),
                        [](auto& slot) { return slot.load(); });
}

void wake_sleepers() {
    for (auto& slot : sleepers)
        if (Futex* word = slot) wake_all(*word);
}

// In case a write hangs. By system call: before glibc 2.34, the functions need one more library.
bool arm_deadline() {
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = terminating;
    const itimerspec once{{}, {seconds_until_death, 0}};
    int timer;
    return syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) == 0 &&
           syscall(SYS_timer_settime, timer, 0, &once, nullptr) == 0;
}

void die(int signal) {
    set_handler(signal, default_action);
    kill(getpid(), signal);
}

// A second signal changes nothing: a launcher often passes on one that its whole group was sent.
void on_terminate(int number, siginfo_t* signal, void*) {
    // A later handler that calls the earlier ones has chosen what the signal means.
    const struct sigaction current = current_action(number);
    if (current.sa_sigaction != on_terminate) return;
    const int kept = errno;
    // A program that puts this handler back through signal() leaves it with no `signal` to read.
    if (current.sa_flags & SA_SIGINFO ? signal && signal->si_code == SI_TIMER : terminating != 0)
        die(number);
    if (!terminating && current.sa_flags & SA_SIGINFO && signal && signal->si_pid == getpid())
        is_own_choice = handled_by_program >> number & 1;
    if (int first = 0; terminating.compare_exchange_strong(first, number)) {
        if (installed_in != getpid() || nobody_delays() || !arm_deadline()) die(number);
        wake_sleepers();
        // The program should get no further. But it may hold a lock that the writers wait for.
        for (timespec left{seconds_held, 0}; nanosleep(&left, &left) != 0;) {
        }
    }
    errno = kept;
}

std::atomic<Handler> fatal_handler;

void before_fatal_handler(int number, siginfo_t* signal, void* context) {
    await_last_writes();
    fatal_handler.load()(number, signal, context);
}

SCOPELINE_AT_LOAD ResetAfterFork reset_termination({[] {
    for (auto& slot : sleepers) slot = nullptr;
    terminating = 0;
    exiting = is_own_choice = false;
    if (installed_in.exchange(0)) remove_handlers();
}});

}  // namespace

TerminationDelay::TerminationDelay(Futex& word) {
    for (auto& slot : sleepers) {
        if (Futex* vacant = nullptr; !slot.compare_exchange_strong(vacant, &word)) continue;
        slot_ = &slot;
        installed_in = getpid();
        install_handlers();
        return;
    }
}

TerminationDelay::~TerminationDelay() {
    if (slot_) *slot_ = nullptr;
    if (!nobody_delays()) return;
    remove_handlers();
    if (terminating) die(terminating);
    delay_signals_again();  // in case one has just begun
}

bool is_terminating() { return terminating || exiting; }

bool has_shut_itself_down() { return is_own_choice; }

void delay_signals_again() {
    if (!nobody_delays()) install_handlers();
}

void delay_fatal_handler() {
    struct sigaction action = current_action(SIGTERM);
    const Handler handler = action.sa_sigaction;
    if (!(action.sa_flags & SA_SIGINFO) || handler == on_terminate ||
        handler == before_fatal_handler)
        return;
    fatal_handler = handler;
    action.sa_sigaction = before_fatal_handler;
    sigaction(SIGTERM, &action, nullptr);
}

BlockedSignals block_delayed_signals() { return BlockedSignals(delayed_signals); }

void await_last_writes() {
    if (installed_in != getpid()) return;
    exiting = true;
    wake_sleepers();
    const Deadline deadline = Deadline::clock::now() + std::chrono::seconds(seconds_until_death);
    while (!nobody_delays() && Deadline::clock::now() < deadline)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace scopeline::detail
