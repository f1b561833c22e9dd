// A kernel that does not trust the processor's counter, and whose clock says what the test wants.
// Arguments: the number of rounds, the calls of each thread, and a folder.
#include <dlfcn.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <cmath>
#include <cstring>
#include <random>
#include <scopeline/scopeline.hpp>
#include <string>

#include "check.h"
#include "crowd.hpp"

namespace {

constexpr int64_t second = 1'000'000'000, year = 365 * 86'400 * second, duration = 64;

thread_local int64_t own_time = 0;
std::atomic<int64_t> offset{0};
uint64_t rounds, calls;

int64_t true_time() {
    timespec time;
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
    return time.tv_sec * second + time.tv_nsec + 2 * year;
}

// Every call takes the same time, so a row that was read in the middle of an update is plain to
// see.
void no_snapshot_is_torn() {
    const auto work = [] {
        own_time = true_time() - int64_t(calls) * duration;
        for (uint64_t call = 0; call < calls; ++call) {
            SCOPELINE_SCOPE("steady");
            own_time += duration;
        }
    };
    scopeline::Options options = SCOPELINE_DEFAULT_OPTIONS;
    options.events = 0;
    scopeline::Profiler profiler(options);
    const auto watch = [&](uint64_t) {
        for (int turn = 0; turn < 20; ++turn)
            for (const scopeline::Row& row : profiler.snapshot()) {
                if (row.calls == 0) continue;
                CHECK(row.min_ns == duration && row.max_ns == duration);
                CHECK(row.mean_ns == duration && row.std_ns == 0);
                CHECK(row.open > 0 || row.total_ns == int64_t(row.calls) * duration);
            }
    };
    const uint64_t threads = run_crowd(rounds, work, {watch});
    CHECK(profiler.stop().find("steady")->total_ns == int64_t(threads * calls) * duration);
}

void check_sane(const scopeline::Profile& profile, const std::string& file) {
    CHECK(profile.wall_ns() >= 0 && *profile.report() && profile.save(file.c_str()) == 0);
    for (const scopeline::Row& row : profile) {
        CHECK(row.self_ns >= 0 && row.total_ns >= 0 && std::isfinite(row.percent));
        if (row.calls == 0) continue;
        CHECK(0 <= row.min_ns && row.min_ns <= row.p50_ns && row.p50_ns <= row.max_ns);
        CHECK(row.mean_ns >= 0 && row.std_ns >= 0 && std::isfinite(row.std_ns));
    }
}

// The test loads the files, too.
void the_clock_jumps(uint64_t seed, const std::string& stem) {
    std::mt19937_64 random(seed);
    const auto jump = [&] {
        const int64_t places[] = {0, 0, 1000, -1000, second, -second, year, -year};
        offset = places[random() % std::size(places)];
    };
    scopeline::Options options = SCOPELINE_DEFAULT_OPTIONS;
    options.shapes = 1;
    scopeline::Profiler profiler(options);
    options.every = 2;
    const auto work = [&] {
        for (int call = 0; call < 10; ++call) {
            SCOPELINE_SCOPE("outer");
            jump();
            scopeline::Operator op("inner");
            jump();
            profiler.step(1);
        }
    };
    {
        SCOPELINE_SCOPE("all");
        work();
        scopeline::Profiler window(options);
        for (int step = 0; step < 3; ++step) std::thread(work).join(), work(), window.step();
        check_sane(window.stop(), stem + "-window.json");
    }
    const scopeline::Profile profile = profiler.stop();
    check_sane(profile, stem + ".json");
    CHECK(profile.find("all/outer/inner")->calls == 40 && profile.find("outer")->calls == 30);
    CHECK(profile.dropped("clock") > 0);
}

}  // namespace

extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
    if (clock != CLOCK_MONOTONIC) return int(syscall(SYS_clock_gettime, clock, time));
    const int64_t nanoseconds = own_time ? own_time : true_time() + offset;
    *time = {nanoseconds / second, nanoseconds % second};
    return 0;
}

extern "C" FILE* fopen(const char* path, const char* mode) {
    static char source[] = "hpet\n";
    if (std::strstr(path, "current_clocksource")) return fmemopen(source, sizeof source - 1, "r");
    return reinterpret_cast<FILE* (*)(const char*, const char*)>(dlsym(RTLD_NEXT, "fopen"))(path,
                                                                                            mode);
}

int main(int, char** arguments) {
    rounds = std::stoul(arguments[1]);
    calls = std::stoul(arguments[2]);
    no_snapshot_is_torn();
    for (uint64_t seed = 0; seed < 10; ++seed)
        the_clock_jumps(seed, arguments[3] + ("/jumps" + std::to_string(seed)));
}
