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

constexpr const char* rank_from_library = "torch.distributed";

struct Process {
    std::string host;
    uint32_t pid = 0;
    uint32_t rank = none;
    uint32_t world_size = 0;
    std::string rank_from;      // the variable or the library that gave the rank
    bool may_be_alone = false;  // its variables are those of a whole allocation, too
    std::string job;            // the launcher's name for it
    std::string attempt;        // and for this start of its ranks
    std::string master;         // where they meet
    std::string instance;       // names this process among all, which a pid does not
    std::string worker_of;      // the instance that it is a worker of
    std::string launch;         // shared by all under one `scopeline run` or one SCOPELINE_OUTPUT
    std::string command;        // names its arguments, where a launch may hold repeats
    std::string family;         // shared by a recording that follows children, and those children
    bool is_child = false;
    bool incomplete = false;     // it had not stopped
    bool has_last_word = false;  // though incomplete, it was written as the process ended
    std::string pid_space;       // in which `pid` means this process
    uint32_t run = 0;

    // On the profile's clock. Unlike a wall time, the length includes steps that were skipped.
    int64_t start = 0;
    int64_t length = 0;
    int64_t interval = 0;  // between checkpoints
    int64_t age = 0;       // of the process, at that start
    int64_t idle = 0;      // at a checkpoint: since its main thread last ended a step or a call

    // The same start on the host's two clocks. Processes of one boot share the monotonic one.
    int64_t unix_start = 0;
    int64_t monotonic_start = 0;
    std::string boot;
    std::optional<int64_t> clock_error;  // of `unix_start`, at most

    // A worker has that of its rank's main process. A launcher may have a rank, too, but not this.
    std::string place() const {
        if (rank == none) return "";
        return std::to_string(rank) + '/' + std::to_string(world_size) + '/' + rank_from;
    }
};

// How far a process has come among the collectives of one group, which all members enter in the
// same order. The messages from one rank to another count as a group of those two.
struct GroupProgress {
    std::string name;
    std::vector<int64_t> ranks;  // empty for all of the job's
    uint64_t entered = 0;
    uint64_t awaited = 0;             // the one that the main thread waits for, from 1
    std::vector<std::string> latest;  // their operations, up to number `entered`
};

// The lines of a loop in which steps end.
struct StepLoop {
    std::string function, file;
    int64_t first_line = 0, last_line = 0;
};

// Where a process's main thread stood when its file was written.
struct Standing {
    uint32_t process = 0;
    std::optional<uint64_t> last_step;
    bool has_automatic_steps = false;
    int64_t since_step = 0;
    std::string stack;  // as a sample's name, with every frame
    int64_t stack_age = 0;
    std::vector<StepLoop> loops;
    std::vector<GroupProgress> groups;
};

// Calls that were running at a checkpoint.
struct OpenScope {
    uint32_t process = 0;
    std::string thread;
    std::string path;
    uint64_t calls = 0;
    int64_t time = 0;  // so far, added up
    bool innermost = false;
    bool is_main = false;  // of the thread that steps, or else the process's first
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
    int64_t waiting = 0;       // in collectives
};

struct SlowStep {
    uint64_t number = 0;
    int64_t start = 0;
    int64_t duration = 0;
    int64_t waiting = 0;
};

// Steps that were chosen by their numbers alone, so every rank has the same. In order of number.
struct StepSample {
    std::vector<int64_t> numbers, durations, waits;
    uint64_t worst_lot = UINT64_MAX;  // once it is full; not saved
};

// Each wait of one step, in order.
struct StepWaits {
    uint64_t number = 0;
    std::vector<int64_t> waits;
};

// The steps of one process, in bounded memory.
struct StepSeries {
    uint32_t rank = none;
    uint64_t skipped = 0;
    Distribution times;
    std::vector<StepSegment> segments;  // equal in steps, but for the last
    std::vector<SlowStep> slowest;      // slowest first

    // Only if collectives were timed.
    bool has_waits = false;
    StepSample sample;
    std::vector<StepWaits> itemised;  // a few of the sample

    // Of steps that were found automatically.
    uint64_t warm_up = 0;
    std::optional<int64_t> start_up;  // until the first recorded step
    std::optional<int64_t> workers;   // of the training loader
    uint64_t tokens = 0;
    int64_t token_time = 0;  // of the steps that gave their tokens
};

}  // namespace scopeline::detail
