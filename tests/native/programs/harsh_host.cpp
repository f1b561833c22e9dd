// Programs that are hard to be a guest in. Arguments: which one, and a folder.
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <scopeline/scopeline.hpp>
#include <string>
#include <thread>

#include "check.h"

namespace {

std::string folder;

scopeline::Options with_output() {
    scopeline::Options options = SCOPELINE_DEFAULT_OPTIONS;
    options.output = folder.c_str();
    return options;
}

// No function of ours is a cancellation point: nothing could unwind through it.
void cancellation_is_pending() {
    std::thread([] {
        pthread_cancel(pthread_self());
        {
            SCOPELINE_PERF_GUARD("guard");
        }
        scopeline::Profiler profiler(with_output());
        {
            SCOPELINE_SCOPE("work");
        }
        profiler.step();
        const int error = profiler.stop().save((folder + "/saved").c_str());
        int state;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
        CHECK(error == 0 && state == PTHREAD_CANCEL_ENABLE);
    }).join();
}

void standard_output_is_closed() {
    close(STDOUT_FILENO);
    scopeline::Profiler profiler(with_output());
    SCOPELINE_SCOPE("work");
    const std::string text(5000, 'x');
    CHECK(write(STDOUT_FILENO, text.data(), text.size()) < 0);
}

void no_file_may_grow() {
    const rlimit nothing{0, 0};
    setrlimit(RLIMIT_FSIZE, &nothing);
    scopeline::Profiler profiler(with_output());
    SCOPELINE_SCOPE("work");
}

}  // namespace

int main(int, char** arguments) {
    const std::string which = arguments[1];
    folder = arguments[2];
    if (which == "cancellation is pending") return cancellation_is_pending(), 0;
    if (which == "standard output is closed") return standard_output_is_closed(), 0;
    if (which == "no file may grow") return no_file_may_grow(), 0;
    return 2;
}
