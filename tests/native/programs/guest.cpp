// Ordinary programs that a recording must not change. The argument says which.
#include <signal.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <scopeline/scopeline.hpp>
#include <string>

#include "check.h"

namespace {

int hour_in(const char* zone) {
    setenv("TZ", zone, 1);
    const time_t epoch = 0;
    tm parts;
    return localtime_r(&epoch, &parts)->tm_hour;
}

// POSIX forbids it, and many servers do it.
template <class Work>
[[noreturn]] void until_a_handler_exits(Work work) {
    work();
    // As signal() is in strict C: the handler runs with no signal blocked.
    sysv_signal(SIGALRM, [](int) { std::exit(7); });
    const itimerval soon{{}, {0, 3000}};
    setitimer(ITIMER_REAL, &soon, nullptr);
    for (;;) work();
}

}  // namespace

int main(int, char** arguments) {
    const std::string which = arguments[1];
    {
        SCOPELINE_SCOPE("first");
    }
    static scopeline::Profiler profiler;  // which exit() stops
    if (which == "scopes") until_a_handler_exits([] { SCOPELINE_SCOPE("work"); });
    if (which == "allocations")
        until_a_handler_exits([] {
            void* volatile memory = std::malloc(50'000);
            std::free(memory);
        });
    if (which == "steps") until_a_handler_exits([] { profiler.step(); });
    if (which == "reports in a handler") {
        signal(SIGALRM, [](int) { std::exit(profiler.stop().wall_ns() > 0 ? 0 : 1); });
        raise(SIGALRM);
    }
    if (which == "waits") {
        CHECK(write(STDOUT_FILENO, "\n", 1) == 1);
        for (;;) pause();
    }
    profiler.stop();
    if (which == "opens a file" || which == "redirects") {
        std::FILE* file = which == "redirects" ? std::freopen(arguments[2], "w", stderr)
                                               : std::fopen(arguments[2], "w");
        CHECK(fileno(file) == STDERR_FILENO);
        SCOPELINE_PERF_GUARD("guard");
    }
    CHECK(hour_in("XYZ-3") == 3);
}
