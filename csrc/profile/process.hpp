// The processes that a profile was recorded in, and their steps.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "profile/distribution.hpp"
#include "profile/paths.hpp"

namespace scopeline::detail {

// What a title begins with.
inline std::string rank_prefix(uint32_t rank) {
    return rank == none ? "" : "rank " + std::to_string(rank) + ", ";
}

struct Process {
    std::string host;
    uint32_t pid = 0;
    uint32_t rank = none;
    uint32_t world_size = 0;
    std::string job;        // the launcher's name for it
    std::string attempt;    // and for this start of its ranks
    std::string master;     // where they meet
    std::string instance;   // names this process among all, which a pid does not
    std::string worker_of;  // the instance that it is a worker of
    std::string launch;     // shared by all under one `scopeline run` or one SCOPELINE_OUTPUT
    std::string command;    // names its arguments, where a launch may hold repeats
    std::string family;     // shared by a recording that follows children, and those children
    bool is_child = false;
    bool incomplete = false;  // it had not stopped
    uint32_t run = 0;

    // On the profile's clock. Unlike a wall time, the length includes steps that were skipped.
    int64_t start = 0;
    int64_t length = 0;
    int64_t interval = 0;  // between checkpoints
    int64_t age = 0;       // of the process, at that start

    // The same start on the host's two clocks. Processes of one boot share the monotonic one.
    int64_t unix_start = 0;
    int64_t monotonic_start = 0;
    std::string boot;
    std::optional<int64_t> clock_error;  // of `unix_start`, at most
};

// Calls that were running at a checkpoint.
struct OpenScope {
    uint32_t process = 0;
    std::string thread;
    std::string path;
    uint64_t calls = 0;
    int64_t time = 0;  // so far, added up
    bool innermost = false;
};

// Consecutive recorded steps.
struct StepSegment {
    uint64_t first = 0;
    uint64_t last = 0;
    uint64_t steps = 0;
    int64_t time = 0;
    uint64_t samples = 0;
    int64_t sampled_time = 0;  // of the steps that gave their samples
    int64_t resident = 0;      // the least bytes at the end of a step that was probed, if any was
};

struct SlowStep {
    uint64_t number = 0;
    int64_t start = 0;
    int64_t duration = 0;
};

// The steps of one process, in bounded memory.
struct StepSeries {
    uint32_t rank = none;
    uint64_t skipped = 0;
    Distribution times;
    std::vector<StepSegment> segments;  // equal in steps, but for the last
    std::vector<SlowStep> slowest;      // slowest first

    // Of steps that were found automatically.
    uint64_t warm_up = 0;
    std::optional<int64_t> start_up;  // until the first recorded step
    std::optional<int64_t> workers;   // of the training loader
    uint64_t tokens = 0;
    int64_t token_time = 0;  // of the steps that gave their tokens
};

}  // namespace scopeline::detail
