// Threads that come and go, while others do something to the recording.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>
#include <vector>

constexpr uint64_t crowd_size = 3;

// Starts waves of threads until each chore, on a thread of its own, has been done `rounds` times,
// so that they overlap however busy the machine is. Returns how many threads did `work`.
inline uint64_t run_crowd(uint64_t rounds, const std::function<void()>& work,
                          const std::vector<std::function<void(uint64_t)>>& chores) {
    std::atomic<size_t> unfinished{chores.size()};
    std::vector<std::thread> others;
    for (const auto& chore : chores)
        others.emplace_back([&] {
            for (uint64_t round = 0; round < rounds; ++round) {
                chore(round);
                std::this_thread::sleep_for(std::chrono::microseconds(100));
            }
            --unfinished;
        });
    uint64_t started = 0;
    do {
        std::thread wave[crowd_size];
        for (std::thread& worker : wave) worker = std::thread(work), ++started;
        for (std::thread& worker : wave) worker.join();
    } while (unfinished > 0);
    for (std::thread& other : others) other.join();
    return started;
}
