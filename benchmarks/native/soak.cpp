// Two threads at full rate, with checkpoints, until standard input ends. Prints the calls made.
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <scopeline/scopeline.hpp>
#include <thread>

int main(int, char** arguments) {
    scopeline::Options options = SCOPELINE_DEFAULT_OPTIONS;
    options.output = arguments[1];
    options.interval = std::atof(arguments[2]);
    scopeline::Profiler profiler(options);

    std::atomic<bool> done{false};
    std::atomic<unsigned long long> calls{0};
    const auto work = [&](bool steps) {
        while (!done) {
            for (int call = 0; call < 1000; ++call) {
                SCOPELINE_SCOPE("outer");
                SCOPELINE_SCOPE("inner");
            }
            calls += 2000;
            if (steps) profiler.step(1000);
        }
    };
    std::thread first(work, true), second(work, false);
    while (std::getchar() != EOF) {
    }
    done = true;
    first.join();
    second.join();
    std::printf("%llu\n", calls.load());
}
