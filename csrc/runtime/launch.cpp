#include "runtime/launch.hpp"

#include <sys/timex.h>
#include <time.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdio>

#include "profile/text.hpp"

namespace scopeline::detail {
namespace {

struct Launcher {
    const char* rank;
    const char* world_size;
};

// The innermost first: torchrun may run under mpirun, and both under Slurm.
constexpr Launcher launchers[] = {
    {"RANK", "WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"SLURM_PROCID", "SLURM_NTASKS"},
    {"PMIX_RANK", "PMIX_SIZE"},
};

constexpr const char* job_variables[] = {"SLURM_JOB_ID", "SLURM_RESTART_COUNT",
                                         "TORCHELASTIC_RUN_ID"};

std::optional<uint32_t> number_in(const char* variable) {
    const std::string text = environment(variable);
    uint32_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
    return number;
}

struct Machine {
    char host[256] = "";
    char boot[40] = "";
};

// Read as the library loads: a guard that prints every few microseconds must not open files.
[[gnu::init_priority(101)]] const struct KnownMachine : Machine {
    KnownMachine() {
        const int kept = errno;
        gethostname(host, sizeof host - 1);
        if (std::FILE* file = std::fopen("/proc/sys/kernel/random/boot_id", "re")) {
            if (std::fscanf(file, "%39s", boot) != 1) boot[0] = '\0';
            std::fclose(file);
        }
        errno = kept;
    }
} machine;

int64_t nanoseconds_on(clockid_t clock) {
    timespec time;
    clock_gettime(clock, &time);
    return int64_t(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
}

// The bound that NTP or PTP gave the kernel.
std::optional<int64_t> clock_error() {
    timex state{};
    const int status = ntp_adjtime(&state);
    if (status < 0 || status == TIME_ERROR) return std::nullopt;
    return int64_t(state.maxerror) * 1000;
}

}  // namespace

Process identify_process() {
    Process process;
    const std::string node = environment("SLURMD_NODENAME");
    process.host = as_text(node.empty() ? machine.host : node);
    process.boot = machine.boot;
    process.pid = uint32_t(getpid());
    process.launch = as_text(environment("SCOPELINE_LAUNCH"));
    for (const Launcher& launcher : launchers) {
        process.rank = number_in(launcher.rank).value_or(none);
        if (process.rank == none) continue;
        process.world_size = number_in(launcher.world_size).value_or(0);
        process.clock_error = clock_error();
        for (const char* variable : job_variables)
            if (const std::string part = as_text(environment(variable)); !part.empty())
                process.job += (process.job.empty() ? "" : ".") + part;
        break;
    }
    return process;
}

void date_process(Process& process, int64_t age) {
    process.monotonic_start = std::max<int64_t>(nanoseconds_on(CLOCK_MONOTONIC) - age, 0);
    process.unix_start = std::max<int64_t>(nanoseconds_on(CLOCK_REALTIME) - age, 0);
}

}  // namespace scopeline::detail
