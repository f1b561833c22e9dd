// What the scheduler says of this process's threads. Times are in nanoseconds, and what the system
// does not say is empty.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace scopeline::detail {

int own_thread_id();
std::vector<int> own_thread_ids();

// Gives the calling thread an empty table of descriptors, where the system can. The files that it
// opens then never take a number from the program, which in turn cannot close them.
void leave_shared_descriptors();

std::optional<int64_t> thread_cpu_time(int thread);
std::optional<int64_t> process_cpu_time();

struct ThreadActivity {
    bool is_runnable;
    uintptr_t futex = 0;  // the word that it sleeps on, if that is known
};
std::optional<ThreadActivity> activity_of_thread(int thread);

struct SchedulerTimes {
    int64_t running, delayed;  // the second is runnable, but off the CPU
};
std::optional<SchedulerTimes> scheduler_times(int thread);

std::optional<int> allowed_cores(int thread);

}  // namespace scopeline::detail
