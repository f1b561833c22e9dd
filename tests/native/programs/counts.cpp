// Threads count while another resets, so the periods have to add up.
#include <atomic>
#include <cmath>
#include <cstdio>
#include <scopeline/scopeline.hpp>
#include <string>
#include <thread>
#include <vector>

int main() {
    scopeline::Profiler profiler;
    std::atomic<int> running{4};
    std::vector<std::thread> threads;
    for (int number = running; number > 0; --number)
        threads.emplace_back([&] {
            [[maybe_unused]] const std::string name = "tokens";
            for (int call = 0; call < 20'000; ++call) {
                SCOPELINE_SCOPE("request");
                SCOPELINE_COUNT("tokens", size_t{2});
                SCOPELINE_DYNAMIC_COUNT(name, 1);
            }
            --running;
        });
    double tokens = 0;
    for (bool is_last = false; !is_last;) {
        is_last = running == 0;
        profiler.snapshot();
        tokens += std::fmax(profiler.reset().count("request", "tokens"), 0);
    }
    for (std::thread& thread : threads) thread.join();

    int evaluated = 0;
    {
        SCOPELINE_SCOPE("bad");
        SCOPELINE_COUNT("tokens", -++evaluated);
        SCOPELINE_COUNT("tokens", NAN);
        scopeline_count(nullptr, 1);
    }
    const scopeline::Profile last = profiler.stop();
    SCOPELINE_COUNT("tokens", ++evaluated);
    std::printf("tokens=%.0f bad=%.0f invalid=%d evaluated=%d\n", tokens,
                last.count("bad", "tokens"), int(last.dropped("invalid_counts")), evaluated);
}
