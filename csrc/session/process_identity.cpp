#include "session/process_identity.hpp"

#include <algorithm>
#include <atomic>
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

// A batch script and an interactive shell have the variables of task 0, though they are no task.
bool is_outside_slurm_tasks() {
    constexpr uint32_t first_special_step = 0xfffffff0;
    return number_in("SLURM_STEP_ID").value_or(first_special_step) >= first_special_step ||
           !environment("SLURM_PTY_PORT").empty();
}

void take_rank(Process& process, uint32_t rank, uint32_t world_size, const char* source) {
    process.rank = rank;
    process.world_size = world_size;
    process.rank_from = source;
    process.may_be_alone = false;
    process.attempt.clear();
}

void ask_launchers(Process& process) {
    for (const Launcher& launcher : launchers) {
        const std::optional<uint32_t> rank = number_in(launcher.rank);
        if (rank.value_or(none) == none) continue;
        take_rank(process, *rank, number_in(launcher.world_size).value_or(0), launcher.rank);
        if (launcher.attempt) process.attempt = as_text(environment(launcher.attempt));
        process.may_be_alone =
            process.rank_from == "SLURM_PROCID" && *rank == 0 && is_outside_slurm_tasks();
        return;
    }
}

// For what is known of ranks that the launcher did not start itself.
bool outranks_launcher(const Process& process, uint32_t rank, uint32_t world_size) {
    return process.may_be_alone || process.rank != rank || process.world_size != world_size;
}

// As Lightning starts its ranks.
void ask_local_rank(Process& process) {
    const auto local = number_in("LOCAL_RANK"), node = number_in("NODE_RANK");
    const auto world_size = number_in("WORLD_SIZE"), local_size = number_in("LOCAL_WORLD_SIZE");
    if (process.rank_from == "RANK" || !local || !node || !world_size) return;
    if (*node > 0 && !local_size) return;
    const uint32_t rank = *node * local_size.value_or(0) + *local;
    if (rank < *world_size && (process.may_be_alone || process.world_size != *world_size))
        take_rank(process, rank, *world_size, "LOCAL_RANK");
}

std::atomic<uint64_t> announced_place{0};  // a world size above a rank. Forks keep it.

}  // namespace

void announce_rank(uint32_t rank, uint32_t world_size) {
    announced_place = uint64_t{world_size} << 32 | rank;
}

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
    process.pid_space = digits_of(ancestry.pid_space);
    ask_launchers(process);
    ask_local_rank(process);
    if (const uint64_t place = announced_place;
        place && outranks_launcher(process, uint32_t(place), uint32_t(place >> 32)))
        take_rank(process, uint32_t(place), uint32_t(place >> 32), rank_from_library);
    if (process.rank == none) return process;

    process.clock_error = unix_time_error();
    if (process.rank_from == "RANK" || process.rank_from == "LOCAL_RANK")
        process.master = as_text(meeting_place());
    for (const char* variable : job_variables)
        if (const std::string part = as_text(environment(variable)); !part.empty())
            process.job += (process.job.empty() ? "" : ".") + part;
    return process;
}

void date_process(Process& process, int64_t age) {
    process.monotonic_start = std::max<int64_t>(monotonic_time() - age, 0);
    process.unix_start = std::max<int64_t>(unix_time() - age, 0);
    process.age = std::max<int64_t>(process.monotonic_start - own_birth(), 0);
}

}  // namespace scopeline::detail
