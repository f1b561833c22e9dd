// With a folder as its argument, it records steps there. Without, it only has scopes.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <scopeline/scopeline.hpp>

#include "check.h"

static struct Global {
    Global() { SCOPELINE_SCOPE("constructor"); }
    ~Global() { SCOPELINE_SCOPE("destructor"); }
} global;

int main(int count, char** arguments) {
    if (count == 1) {
        {
            SCOPELINE_SCOPE("outer");
            SCOPELINE_PERF_GUARD("guard");
            SCOPELINE_SCOPE("inner");
        }
        if (fork() == 0) {
            SCOPELINE_SCOPE("child");
        }
        wait(nullptr);
        return 0;
    }
    scopeline::Options options = SCOPELINE_DEFAULT_OPTIONS;
    options.output = arguments[1];
    options.skip = 2;
    options.every = 2;
    scopeline::Profiler profiler(options);
    for (int step = 0; step < 10; ++step) {
        {
            SCOPELINE_SCOPE("work");
        }
        profiler.step(3);
    }
    CHECK(profiler.stop().find("work")->calls == 4);
}
