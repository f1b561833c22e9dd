// What /proc says of this process and of those that started it. Each process reads it once.
#pragma once

#include <cstdint>

namespace scopeline::detail {

// The names are hashes, and 0 is none. A process keeps its own through exec.
struct Ancestry {
    uint64_t instance = 0;
    uint64_t worker_of = 0;  // the name of the program that forked or spawned it, if one did
    uint64_t launch = 0;     // the name of the process that SCOPELINE_OUTPUT was set for
    uint64_t command = 0;    // of this one's arguments, if that is a script which set it itself
    int64_t birth = 0;       // on CLOCK_MONOTONIC, and never too early
    uint64_t pid_space = 0;  // the inode of its pid namespace
};

// Reads the environment, so it is for the program's own threads.
Ancestry own_ancestry(int pid);

// For any thread, after that.
int64_t own_birth();

}  // namespace scopeline::detail
