#include "session/process_identity.hpp"

#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "os/ancestry.hpp"
#include "os/clock.hpp"
#include "os/process.hpp"

namespace scopeline::detail {
namespace {

struct Launcher {
    const char* rank;
    const char* world_size;
    const char* attempt;  // the same on every host, and new at each start of the ranks
};

// The innermost first: torchrun may run under mpirun, and both under Slurm.
constexpr Launcher launchers[] = {
    {"RANK", "WORLD_SIZE", nullptr},  // each of torchrun's hosts counts restarts by itself
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", nullptr},
    {"PMI_RANK", "PMI_SIZE", "PMI_JOBID"},
    {"SLURM_PROCID", "SLURM_NTASKS", "SLURM_STEP_ID"},
    {"PMIX_RANK", "PMIX_SIZE", "PMIX_NAMESPACE"},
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

std::string digits_of(uint64_t name) {
    char digits[16];
    return {digits, name ? std::to_chars(digits, std::end(digits), name, 16).ptr : digits};
}

// Where PyTorch's ranks meet. Under other launchers, programs set it when they please.
std::string meeting_place() {
    const std::string port = environment("MASTER_PORT");
    return port.empty() ? port : environment("MASTER_ADDR") + ':' + port;
}

}  // namespace

Process identify_process() {
    Process process;
    const std::string node = environment("SLURMD_NODENAME");
    process.host = as_text(node.empty() ? host_name() : node);
    process.boot = boot_name();
    process.pid = uint32_t(own_pid());
    const Ancestry ancestry = own_ancestry(int(process.pid));
    process.instance = digits_of(ancestry.instance);
    process.worker_of = digits_of(ancestry.worker_of);
    process.command = digits_of(ancestry.command);
    process.launch = as_text(environment("SCOPELINE_LAUNCH"));
    if (process.launch.empty()) process.launch = digits_of(ancestry.launch);
    for (const Launcher& launcher : launchers) {
        process.rank = number_in(launcher.rank).value_or(none);
        if (process.rank == none) continue;
        process.world_size = number_in(launcher.world_size).value_or(0);
        process.clock_error = unix_time_error();
        if (launcher.attempt) process.attempt = as_text(environment(launcher.attempt));
        if (&launcher == launchers) process.master = as_text(meeting_place());
        for (const char* variable : job_variables)
            if (const std::string part = as_text(environment(variable)); !part.empty())
                process.job += (process.job.empty() ? "" : ".") + part;
        break;
    }
    return process;
}

void date_process(Process& process, int64_t age) {
    process.monotonic_start = std::max<int64_t>(monotonic_time() - age, 0);
    process.unix_start = std::max<int64_t>(unix_time() - age, 0);
    process.age = std::max<int64_t>(process.monotonic_start - own_birth(), 0);
}

}  // namespace scopeline::detail
