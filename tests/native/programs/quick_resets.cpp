// Resets windows so soon that most paths first run after the reset, while it is still reading.
#include <atomic>
#include <scopeline/scopeline.hpp>
#include <string>
#include <thread>
#include <vector>

#include "check.h"

int main() {
    const scopeline::Profiler recording;
    std::vector<std::string> names;
    for (int number = 0; number < 2000; ++number) names.push_back(std::to_string(number));
    std::atomic<bool> done{false};
    std::atomic<uint64_t> calls{0};
    std::thread worker([&] {
        while (!done) {
            SCOPELINE_DYNAMIC_SCOPE(names[calls++ % names.size()]);
        }
    });
    while (calls < names.size()) std::this_thread::yield();
    for (int round = 0; round < 2000; ++round) {
        scopeline::Profiler window;
        for (const scopeline::Row& row : window.reset()) CHECK(row.calls <= calls);
    }
    done = true;
    worker.join();
}
