// A CUDA scope against two bare records, on whichever libcuda.so.1 the loader finds.
// Prints one line for each sample: its name, and the nanoseconds for one turn of its loop.
#include <dlfcn.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <scopeline/scopeline.hpp>

namespace {

// Fewer than the driver queues before a record blocks.
constexpr int turns = 400;

void* const library = dlopen("libcuda.so.1", RTLD_NOW);

template <class... Arguments>
auto function(const char* name) {
    return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
}

template <class... Arguments>
void call(const char* name, Arguments... arguments) {
    if (function<Arguments...>(name)(arguments...) != 0) std::exit(1);
}

template <class Turn>
void sample(const char* name, Turn turn) {
    double nanoseconds = 0;
    for (int pass = 0; pass < 2; ++pass) {
        const auto start = std::chrono::steady_clock::now();
        for (int done = 0; done < turns; ++done) turn(done);
        nanoseconds =
            std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start)
                .count();
    }
    std::printf("%s %f\n", name, nanoseconds / turns);
    // The stream drains meanwhile. Not a sleep: the core would wake up slow.
    const auto until = std::chrono::steady_clock::now() + std::chrono::milliseconds(5);
    while (std::chrono::steady_clock::now() < until) continue;
}

}  // namespace

int main(int, char** arguments) {
    void *context, *stream, *events[2 * turns];
    call("cuInit", 0u);
    call("cuDevicePrimaryCtxRetain", &context, 0);
    call("cuCtxSetCurrent", context);
    call("cuStreamCreate", &stream, 1u);
    for (void*& event : events) call("cuEventCreate", &event, 0u);
    if (const auto set_cheap = function<bool>("stand_in_set_cheap")) set_cheap(true);
    const auto record = function<void*, void*>("cuEventRecord");

    scopeline::Profiler profiler;
    for (int round = std::atoi(arguments[1]); round > 0; --round) {
        sample("records", [&](int turn) {
            record(events[2 * turn], stream);
            record(events[2 * turn + 1], stream);
        });
        sample("scope", [&](int) { SCOPELINE_CUDA_SCOPE("a", stream); });
    }
    const scopeline::Profile profile = profiler.stop();
    return profile.find("a")->gpu_calls != profile.find("a")->calls;
}
