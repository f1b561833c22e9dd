// Threads come and go at full speed, while others snapshot, reset, step, stop, checkpoint and fork.
// Arguments: the number of rounds, the calls of each thread, and a folder.
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <scopeline/scopeline.hpp>
#include <string>

#include "check.h"
#include "crowd.hpp"

namespace {

constexpr uint64_t calls_for_each_operator = 50;

uint64_t rounds, calls;
const char* folder;

void work() {
    for (uint64_t call = 0; call < calls; ++call) {
        SCOPELINE_SCOPE("outer");
        SCOPELINE_SCOPE("inner");
        if (call % calls_for_each_operator != 0) continue;
        // New paths, so that the tree grows under its readers.
        const auto kind = int64_t(call / calls_for_each_operator % 40);
        SCOPELINE_DYNAMIC_SCOPE("kind " + std::to_string(kind));
        scopeline::Operator op("operator");
        op.input("x", "float32", {kind, 2});
        op.batch(0, 8, 16, 1);
    }
}

uint64_t checked_calls(const scopeline::Profile& profile, bool exact, const char* name = "inner") {
    uint64_t count = 0;
    for (const scopeline::Row& row : profile) {
        CHECK(row.open <= crowd_size && row.self_ns >= 0 && row.self_ns <= row.total_ns);
        if (row.calls == 0) continue;
        CHECK(row.min_ns <= row.p50_ns && row.p50_ns <= row.max_ns);
        const double finished = row.mean_ns * double(row.calls);
        if (exact) CHECK(finished <= double(row.total_ns) + 1);
        if (exact && row.open == 0) CHECK(finished >= double(row.total_ns) - 1);
        if (row.name == std::string_view(name)) count += row.calls;
    }
    const scopeline::Row *outer = profile.find("outer"), *inner = profile.find("outer/inner");
    if (exact && inner) CHECK(outer && outer->total_ns >= inner->total_ns);
    return count;
}

scopeline::Options options_for(uint64_t round) {
    scopeline::Options options = SCOPELINE_DEFAULT_OPTIONS;
    options.events = round % 3 * 100;
    options.shapes = options.memory = round % 2;
    options.every = round % 5 == 4 ? 2 : 1;
    options.output = round % 4 == 1 ? folder : nullptr;
    options.interval = 0.01;
    return options;
}

void record_briefly(uint64_t round) {
    scopeline::Profiler profiler(options_for(round));
    profiler.step();
    checked_calls(profiler.snapshot(), false);
    profiler.reset();
    profiler.step(1);
    checked_calls(profiler.stop(), false);
}

void fork_and_record(bool child_records) {
    const pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0 && child_records) {
        alarm(120);
        scopeline::Profiler own;
        work();
        CHECK(checked_calls(own.stop(), true) == calls);
    }
    if (child == 0) _exit(0);
    if (!child_records) kill(child, SIGKILL);
    int status;
    CHECK(waitpid(child, &status, 0) == child && (status == 0 || !child_records));
}

// A sanitizer's own allocator may be locked for good in the child of a busy process.
void fork_among_busy_threads(uint64_t round) {
#if defined(SANITIZED)
    if (round % 4 == 0) fork_and_record(false);
#else
    if (round % 4 == 0) fork_and_record(true);
#endif
}

void one_long_recording() {
    scopeline::Profiler profiler(options_for(1));
    uint64_t latest = 0;
    const auto watch = [&](uint64_t) {
        const uint64_t seen = checked_calls(profiler.snapshot(), true);
        CHECK(seen >= latest);
        latest = seen;
    };
    const auto step = [&](uint64_t) { profiler.step(1); };
    const uint64_t threads =
        run_crowd(rounds, work, {watch, step, record_briefly, fork_among_busy_threads});

    const scopeline::Profile profile = profiler.stop();
    CHECK(checked_calls(profile, true, "outer") == threads * calls);
    CHECK(profile.find("outer/inner")->calls == threads * calls);
    CHECK(checked_calls(profile, true, "operator") == threads * calls / calls_for_each_operator);
    for (const char* loss : {"untimed", "cut_short", "unmatched", "paths", "operators"})
        CHECK(profile.dropped(loss) == 0);
    const scopeline::MemoryStats stats = profile.memory_stats();
    CHECK(stats.begin() != stats.end());
    for (const scopeline_memory& one : stats) CHECK(one.reserved_memory_size[0] == 16);
}

// Each call is in exactly one of the profiles, wherever a reset finds its thread.
void one_recording_with_resets(uint64_t round) {
    scopeline::Profiler profiler(options_for(round));
    uint64_t seen = 0;
    const auto scrape = [&](uint64_t) { seen += checked_calls(profiler.reset(), false); };
    const uint64_t threads =
        run_crowd(rounds, work,
                  {scrape, [&](uint64_t) { profiler.step(); },
                   [&](uint64_t) { checked_calls(profiler.snapshot(), false); }});
    seen += checked_calls(profiler.stop(), false);
    CHECK(options_for(round).every > 1 || seen == threads * calls);
}

void recordings_come_and_go() {
    const auto guard = [](uint64_t) { SCOPELINE_PERF_GUARD("guard"); };
    run_crowd(rounds, work, {record_briefly, record_briefly, guard, fork_among_busy_threads});
    CHECK(!scopeline_begin("nothing records"));
}

void fork_beside_a_thread_in_a_scope() {
    scopeline::Profiler profiler(options_for(3));
    std::promise<void> entered, forked;
    std::thread waiting([&] {
        scopeline::Operator op("waiting");
        entered.set_value();
        forked.get_future().wait();
    });
    entered.get_future().wait();
    work();
    fork_and_record(true);
    forked.set_value();
    waiting.join();
    const scopeline::Profile profile = profiler.stop();
    CHECK(checked_calls(profile, true) == calls && profile.dropped("forks") == 1);
}

}  // namespace

int main(int, char** arguments) {
    rounds = std::stoul(arguments[1]);
    calls = std::stoul(arguments[2]);
    folder = arguments[3];
    fork_beside_a_thread_in_a_scope();
    one_long_recording();
    one_recording_with_resets(19);
    one_recording_with_resets(7);
    recordings_come_and_go();
}
