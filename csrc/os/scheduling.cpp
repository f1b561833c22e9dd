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

std::vector<std::string> pieces_of(const std::string& text, char separator) {
    std::vector<std::string> pieces;
    for (size_t from = 0, to; from < text.size(); from = to + 1) {
        to = std::min(text.find(separator, from), text.size());
        pieces.push_back(text.substr(from, to - from));
    }
    return pieces;
}

bool lists_cpu(const std::string& controllers) {
    return (',' + controllers + ',').find(",cpu,") != std::string::npos;
}

// The process's group in the hierarchy that has the controller, or in the unified one.
std::optional<std::string> own_control_group(bool is_unified) {
    for (const std::string& line : pieces_of(proc_file("self", "cgroup"), '\n')) {
        const std::vector<std::string> fields = pieces_of(line, ':');
        if (fields.size() >= 3 && (is_unified ? fields[1].empty() : lists_cpu(fields[1])))
            return line.substr(fields[0].size() + fields[1].size() + 2);
    }
    return std::nullopt;
}

std::optional<double> quota_in(const std::string& folder, bool is_unified) {
    const std::string text = is_unified ? file_text(folder + "/cpu.max")
                                        : file_text(folder + "/cpu.cfs_quota_us") +
                                              file_text(folder + "/cpu.cfs_period_us");
    int64_t quota, period;
    if (std::sscanf(text.c_str(), "%" SCNd64 " %" SCNd64, &quota, &period) != 2 || quota <= 0 ||
        period <= 0)
        return std::nullopt;
    return double(quota) / double(period);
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

std::optional<CpuQuota> CpuQuota::find() {
    std::optional<CpuQuota> tightest;
    for (const std::string& line : pieces_of(proc_file("self", "mountinfo"), '\n')) {
        const bool is_unified = line.find(" - cgroup2 ") != std::string::npos;
        if (!is_unified && line.find(" - cgroup ") == std::string::npos) continue;
        const std::vector<std::string> fields = pieces_of(line, ' ');
        if (fields.size() < 5 || (!is_unified && !lists_cpu(fields.back()))) continue;
        const std::optional<std::string> group = own_control_group(is_unified);
        if (!group) continue;
        // A container sees only a part of the hierarchy.
        const std::string root = fields[3] == "/" ? "" : fields[3];
        std::string below = group->rfind(root, 0) == 0 ? group->substr(root.size()) : "";
        for (;; below.resize(below.rfind('/'))) {
            const std::optional<double> cores = quota_in(fields[4] + below, is_unified);
            if (cores && (!tightest || *cores < tightest->cores))
                tightest = {*cores, fields[4] + below};
            if (below.find('/') == std::string::npos) break;
        }
    }
    return tightest;
}

std::optional<int64_t> CpuQuota::throttled_time() const {
    const std::string text = file_text(folder + "/cpu.stat");
    for (const auto& [key, unit] : {std::pair{"throttled_usec ", 1000}, {"throttled_time ", 1}})
        if (const size_t at = text.find(key); at != std::string::npos)
            return std::atoll(&text[at + std::strlen(key)]) * unit;
    return std::nullopt;
}

}  // namespace scopeline::detail
