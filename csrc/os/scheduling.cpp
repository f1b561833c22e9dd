#include "os/scheduling.hpp"

#include <dirent.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <memory>

#include "os/process.hpp"

namespace scopeline::detail {
namespace {

std::optional<int64_t> cpu_clock_reading(clockid_t clock) {
    timespec time;
    if (clock_gettime(clock, &time) != 0) return std::nullopt;
    return int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
}

std::string thread_file(int thread, const char* name) {
    return proc_file("self/task/" + std::to_string(thread), name);
}

}  // namespace

int own_thread_id() { return int(syscall(SYS_gettid)); }

// Not by std::filesystem, which ends the process if memory runs out.
std::vector<int> own_thread_ids() {
    std::vector<int> ids;
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir("/proc/self/task"), closedir);
    while (const dirent* entry = folder ? readdir(folder.get()) : nullptr)
        if (const int id = std::atoi(entry->d_name)) ids.push_back(id);
    return ids;
}

void leave_shared_descriptors() {
    constexpr long close_range = 436, unshare_first = 2;  // older headers lack them
    syscall(close_range, 0L, long{UINT32_MAX}, unshare_first);
}

// As pthread_getcpuclockid() makes it, which would read the thread's own memory.
std::optional<int64_t> thread_cpu_time(int thread) {
    return cpu_clock_reading(clockid_t(~unsigned(thread) << 3 | 6));
}

std::optional<int64_t> process_cpu_time() { return cpu_clock_reading(CLOCK_PROCESS_CPUTIME_ID); }

std::optional<ThreadActivity> activity_of_thread(int thread) {
    const std::string call = thread_file(thread, "syscall");
    if (call.rfind("running", 0) == 0) return ThreadActivity{true};
    long number;
    uintptr_t argument;
    if (std::sscanf(call.c_str(), "%ld %" SCNxPTR, &number, &argument) == 2)
        return ThreadActivity{false, number == SYS_futex ? argument : 0};

    const std::string status = thread_file(thread, "stat");
    const size_t end = status.rfind(") ");
    if (end == std::string::npos) return std::nullopt;
    return ThreadActivity{status[end + 2] == 'R'};
}

std::optional<SchedulerTimes> scheduler_times(int thread) {
    SchedulerTimes times;
    const std::string text = thread_file(thread, "schedstat");
    // A kernel that keeps no such statistics gives zeros.
    if (std::sscanf(text.c_str(), "%" SCNd64 " %" SCNd64, &times.running, &times.delayed) != 2 ||
        times.running == 0)
        return std::nullopt;
    return times;
}

std::optional<int> allowed_cores(int thread) {
    cpu_set_t sets[8];
    if (sched_getaffinity(thread, sizeof sets, sets) != 0) return std::nullopt;
    return CPU_COUNT_S(sizeof sets, sets);
}

}  // namespace scopeline::detail
