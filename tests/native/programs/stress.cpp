// Threads come and go at full speed while another reads, opens windows and resets them.
#include <algorithm>
#include <atomic>
#include <scopeline/scopeline.hpp>
#include <thread>
#include <vector>

#include "check.h"

namespace {

constexpr uint64_t waves = 20, threads = 3, calls = 30'000;

void work() {
    for (uint64_t call = 0; call < calls; ++call) {
        SCOPELINE_SCOPE("outer");
        SCOPELINE_SCOPE("inner");
    }
}

uint64_t checked_calls(const scopeline::Profile& profile, bool exact) {
    for (const scopeline::Row& row : profile) {
        CHECK(row.open <= threads && row.self_ns >= 0 && row.self_ns <= row.total_ns);
        if (row.calls == 0) continue;
        CHECK(row.min_ns <= row.p50_ns && row.p50_ns <= row.max_ns);
        const double finished = row.mean_ns * double(row.calls);
        if (exact) CHECK(finished <= double(row.total_ns) + 1);
        if (exact && row.open == 0) CHECK(finished >= double(row.total_ns) - 1);
    }
    CHECK(std::count_if(profile.begin(), profile.end(), [](auto& row) { return row.calls; }) <= 3);
    const scopeline::Row *outer = profile.find("outer"), *inner = profile.find("outer/inner");
    if (exact && inner) CHECK(outer && outer->total_ns >= inner->total_ns);
    return inner ? inner->calls : 0;
}

template <class Meanwhile>
void run_waves(Meanwhile meanwhile) {
    std::atomic<bool> done{false};
    std::thread reader([&] {
        while (!done) meanwhile();
    });
    for (uint64_t wave = 0; wave < waves; ++wave) {
        std::vector<std::thread> workers;
        for (uint64_t count = 0; count < threads; ++count) workers.emplace_back(work);
        for (std::thread& worker : workers) worker.join();
    }
    done = true;
    reader.join();
}

}  // namespace

int main() {
    scopeline::Options small = SCOPELINE_DEFAULT_OPTIONS;
    small.events = 100;
    {
        scopeline::Profiler profiler(small);
        uint64_t latest = 0;
        run_waves([&] {
            const uint64_t seen = checked_calls(profiler.snapshot(), true);
            CHECK(seen >= latest);
            latest = seen;
            scopeline::Profiler window;
            window.reset();
            checked_calls(window.stop(), false);
        });
        CHECK(checked_calls(profiler.stop(), true) == waves * threads * calls);
    }
    run_waves([&] {
        scopeline::Profiler profiler(small);
        checked_calls(profiler.snapshot(), true);
        profiler.reset();
        checked_calls(profiler.snapshot(), false);
        checked_calls(profiler.stop(), false);
    });
}
