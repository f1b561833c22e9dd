// Prints one line for each sample: its name, and the nanoseconds for one turn of its loop.
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <scopeline/scopeline.hpp>
#include <thread>

#ifdef TRACY_ENABLE
#include <tracy/Tracy.hpp>
#endif

namespace {

constexpr int turns = 80'000;

inline void keep() { asm volatile("" ::: "memory"); }

inline uint64_t counter() {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    uint64_t ticks;
    asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#endif
}

// Eight to a loop, which hides the loop.
template <class Turn>
[[gnu::noinline]] double time_of(Turn turn) {
    const auto start = std::chrono::steady_clock::now();
    for (int done = 0; done < turns; done += 8) {
#pragma GCC unroll 8
        for (int repeat = 0; repeat < 8; ++repeat) turn();
    }
    return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start)
               .count() /
           turns;
}

double two_reads() {
    return time_of([] {
        const uint64_t start = counter();
        keep();
        asm volatile("" ::"r"(counter() - start));
    });
}

double scopes() {
    return time_of([] {
        SCOPELINE_SCOPE("a");
        keep();
    });
}

// The first pass fills the event buffer, as in any long recording.
double warm(double (*sample)()) { return sample(), sample(); }

double dynamic_scopes() {
    return time_of([] {
        const char* name = "attention";
        asm volatile("" : "+r"(name));
        SCOPELINE_DYNAMIC_SCOPE(name);
    });
}

double scopes_under() {
    SCOPELINE_SCOPE("handing over");
    const scopeline::Parent parent = scopeline::here();
    return time_of([&] {
        SCOPELINE_SCOPE_UNDER(parent, "a");
        keep();
    });
}

double counts() {
    SCOPELINE_SCOPE("counting");
    return time_of([] { SCOPELINE_COUNT("tokens", 512); });
}

double dynamic_counts() {
    SCOPELINE_SCOPE("counting");
    return time_of([] {
        const char* name = "attention";
        asm volatile("" : "+r"(name));
        SCOPELINE_DYNAMIC_COUNT(name, 512);
    });
}

struct Signals {
    std::atomic<bool> running{false}, done{false};
};

// Left to itself, the scheduler often starts the neighbour on our core, and moves it only later.
void stay_on(int wanted) {
    static const cpu_set_t allowed = [] {
        cpu_set_t cores;
        sched_getaffinity(0, sizeof cores, &cores);
        return cores;
    }();
    cpu_set_t one{};
    for (int core = 0; core < CPU_SETSIZE; ++core)
        if (CPU_ISSET(core, &allowed) && wanted-- == 0) CPU_SET(core, &one);
    sched_setaffinity(0, sizeof one, &one);
}

// The neighbour runs scopes too. As a process it shares nothing with us but the hardware, which
// tells the cost of sharing a core from that of sharing the profiler.
template <bool is_process>
double beside_neighbour() {
    static void* const shared =
        mmap(nullptr, sizeof(Signals), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    Signals& signals = *new (shared) Signals;
    stay_on(0);
    const auto neighbour = [&] {
        stay_on(1);
        for (; !signals.done; signals.running = true) scopes();
    };
    std::thread thread;
    if (!is_process) {
        thread = std::thread(neighbour);
    } else if (fork() == 0) {
        const scopeline::Profiler own;
        neighbour();
        _exit(0);
    }
    while (!signals.running) std::this_thread::yield();
    // A recording may spend its first 10 ms on its slowest calls, and a sample lasts only 2.
    for (int pass = 0; pass < 20; ++pass) scopes();
    const double result = scopes();
    signals.done = true;
    is_process ? void(wait(nullptr)) : thread.join();
    return result;
}

void print(const char* name, double nanoseconds) { std::printf("%s %f\n", name, nanoseconds); }

}  // namespace

int main(int, char** arguments) {
    for (int round = std::atoi(arguments[1]); round > 0; --round) {
        print("off", warm(scopes));
        scopeline::Profiler profiler;
        print("reads", warm(two_reads));
        print("scope", warm(scopes));
#ifdef TRACY_ENABLE
        print("tracy", time_of([] {
                  ZoneScopedN("a");
                  keep();
              }));
#else
        print("dynamic", warm(dynamic_scopes));
        print("under", warm(scopes_under));
        print("count", warm(counts));
        print("dynamic_count", warm(dynamic_counts));
        print("two_threads", beside_neighbour<false>());
        print("two_processes", beside_neighbour<true>());
#endif
        const scopeline::Profile profile = profiler.stop();
        if (profile.find("a")->calls < 2 * turns) return 1;
    }
}
