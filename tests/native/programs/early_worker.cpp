// A worker that was forked before its parent's profiler started. The argument is a folder.
#include <sys/wait.h>
#include <unistd.h>

#include <scopeline/scopeline.hpp>

#include "check.h"

namespace {

int names_made = 0;

void work() {
    {
        SCOPELINE_DYNAMIC_SCOPE((++names_made, "dynamic"));
    }
    SCOPELINE_SCOPE("constant");
}

void tell(int* pipe) { CHECK(write(pipe[1], "", 1) == 1); }

void await(int* pipe) {
    char word;
    CHECK(read(pipe[0], &word, 1) == 1);
}

}  // namespace

int main(int, char** arguments) {
    int to_parent[2], to_worker[2];
    CHECK(pipe(to_parent) == 0 && pipe(to_worker) == 0);
    if (fork() == 0) {
        for (int turn = 0; turn < 3; ++turn) await(to_worker), work(), tell(to_parent);
        return names_made == 1 ? 0 : 1;
    }
    const auto take_turn = [&] { tell(to_worker), await(to_parent); };
    take_turn();
    scopeline::Options options = SCOPELINE_DEFAULT_OPTIONS;
    options.output = arguments[1];
    scopeline::Profiler profiler(options);
    take_turn();
    profiler.stop();
    take_turn();
    int status;
    CHECK(wait(&status) > 0 && status == 0);
}
