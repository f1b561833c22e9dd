// Prints by how many nanoseconds a scope exceeds a spin that CLOCK_MONOTONIC timed from inside, and
// how much of a spin lies outside its own readings.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <scopeline/scopeline.hpp>

namespace {

int64_t now() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int64_t spin(int64_t length) {
    const int64_t start = now();
    for (;;)
        if (const int64_t spent = now() - start; spent >= length) return spent;
}

int64_t spin_in_scope(int64_t length) {
    SCOPELINE_SCOPE("spin");
    return spin(length);
}

double overhang() {
    constexpr int calls = 1000;
    int64_t spent = 0;
    const int64_t first = now();
    for (int call = 0; call < calls; ++call) spent += spin(1000);
    return double(now() - first - spent) / calls;
}

}  // namespace

int main(int, char** arguments) {
    for (int round = std::atoi(arguments[1]); round > 0; --round) {
        std::printf("overhang %f\n", overhang());
        for (const int64_t length : {1'000, 100'000, 10'000'000}) {
            scopeline::Profiler profiler;
            int64_t spent = 0, calls = 0;
            for (; calls * length < 1'000'000; ++calls) spent += spin_in_scope(length);
            const int64_t reported = profiler.stop().find("spin")->total_ns;
            std::printf("%ld %f\n", length, double(reported - spent) / double(calls));
        }
    }
}
