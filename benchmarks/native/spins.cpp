// Prints by how many nanoseconds a scope exceeds a spin that CLOCK_MONOTONIC timed from inside.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <scopeline/scopeline.hpp>

namespace {

int64_t now() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int64_t spin(int64_t length) {
    SCOPELINE_SCOPE("spin");
    const int64_t start = now();
    for (;;)
        if (const int64_t spent = now() - start; spent >= length) return spent;
}

}  // namespace

int main(int, char** arguments) {
    for (int round = std::atoi(arguments[1]); round > 0; --round) {
        const int64_t first = now();
        for (int call = 1; call < 1000; ++call) now();
        std::printf("clock %f\n", double(now() - first) / 1000);
        for (const int64_t length : {1'000, 100'000, 10'000'000}) {
            scopeline::Profiler profiler;
            int64_t spent = 0, calls = 0;
            for (; calls * length < 1'000'000; ++calls) spent += spin(length);
            const int64_t reported = profiler.stop().find("spin")->total_ns;
            std::printf("%ld %f\n", length, double(reported - spent) / double(calls));
        }
    }
}
