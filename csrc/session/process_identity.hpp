// What this process knows of its place in a job. Nothing here talks to another process.
#pragma once

#include "profile/process.hpp"

namespace scopeline::detail {

// Reads the environment, so it is for the program's own threads.
Process identify_process();

// From a library that knows better than the launcher's variables.
void announce_rank(uint32_t rank, uint32_t world_size);

// Sets the process's start on the host's clocks, to `age` nanoseconds ago.
void date_process(Process& process, int64_t age);

}  // namespace scopeline::detail
