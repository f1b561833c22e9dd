#include "os/ancestry.hpp"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <optional>
#include <vector>

#include "base/text.hpp"
#include "os/clock.hpp"
#include "os/process.hpp"
#include "os/thread.hpp"

namespace scopeline::detail {
namespace {

constexpr std::string_view shell_names[] = {"sh",   "ash", "bash", "dash", "ksh",
                                            "mksh", "zsh", "csh",  "tcsh", "fish"};
// How multiprocessing and joblib start a worker that they do not fork.
constexpr std::string_view worker_arguments[] = {"--multiprocessing-fork",
                                                 "joblib.externals.loky.backend.popen_loky_posix"};
constexpr unsigned forked_without_exec = 0x40;  // PF_FORKNOEXEC
constexpr int most_ancestors = 64;

template <class List>
bool is_listed(std::string_view word, const List& list) {
    return std::find(std::begin(list), std::end(list), word) != std::end(list);
}

// Short enough that its digits need no allocation.
uint64_t short_hash(const std::string& text) { return std::hash<std::string>{}(text) >> 4 | 1; }

uint64_t own_pid_space() {
    struct stat space{};
    stat("/proc/self/ns/pid", &space);
    return space.st_ino;
}

struct Relative {
    int pid = 0, parent = 0, group = 0;
    unsigned flags = 0;
    unsigned long long started = 0, stack = 0, ignored_signals = 0;

    static std::optional<Relative> at(const std::string& process) {
        const std::string status = proc_file(process, "stat");
        const size_t name_end = status.rfind(')');
        Relative one;
        if (name_end == std::string::npos || std::sscanf(status.c_str(), "%d", &one.pid) != 1 ||
            std::sscanf(status.c_str() + name_end,
                        ") %*s %d %d %*s %*s %*s %u %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s "
                        "%*s %llu %*s %*s %*s %*s %*s %llu %*s %*s %*s %*s %llu",
                        &one.parent, &one.group, &one.flags, &one.started, &one.stack,
                        &one.ignored_signals) != 6)
            return std::nullopt;
        return one;
    }

    std::optional<Relative> above() const { return at(std::to_string(parent)); }
    std::string file(const char* name) const { return proc_file(std::to_string(pid), name); }
    bool is_fork() const { return flags & forked_without_exec; }

    std::vector<std::string> words(const char* name) const {
        const std::string text = file(name);
        std::vector<std::string> list;
        for (size_t at = 0; at < text.size(); at += list.back().size() + 1)
            list.emplace_back(text.c_str() + at);
        return list;
    }

    // Containers of one host may have the same pids at the same moment.
    uint64_t name() const {
        return short_hash(formatted("%s %llu %d %llu", boot_name(),
                                    static_cast<unsigned long long>(own_pid_space()), pid,
                                    started));
    }

    // The kernel rounds it down to a tick.
    int64_t birth() const {
        const int64_t latest = int64_t(started + 1) * (1'000'000'000 / sysconf(_SC_CLK_TCK));
        const int64_t age = std::max<int64_t>(boot_time() - latest, 0);
        return monotonic_time() - age;
    }

    bool is_worker_of(const Relative& other) const {
        if (is_fork()) return stack == other.stack;  // or else it is an orphan that was taken in
        const std::vector<std::string> arguments = words("cmdline");
        return std::any_of(arguments.begin(), arguments.end(),
                           [](auto& one) { return is_listed(one, worker_arguments); });
    }
};

enum class ShellUse { no_script, prompt, script };

ShellUse shell_use_of(const Relative& process) {
    const std::vector<std::string> arguments = process.words("cmdline");
    if (arguments.empty()) return ShellUse::no_script;
    // A login shell's name follows a dash.
    const std::string name = arguments[0].substr(arguments[0].find_last_of("/-") + 1);
    if (!is_listed(name, shell_names)) return ShellUse::no_script;
    if (process.is_fork()) return ShellUse::script;
    const bool has_operand = std::any_of(arguments.begin() + 1, arguments.end(),
                                         [](auto& one) { return one[0] != '-'; });
    const bool controls_jobs = process.ignored_signals >> (SIGTSTP - 1) & 1;
    if (controls_jobs && (process.group == process.pid || !has_operand)) return ShellUse::prompt;
    return has_operand ? ShellUse::script : ShellUse::no_script;
}

// The outermost process that began with this SCOPELINE_OUTPUT, or the script that set it.
void find_launch(Ancestry& ancestry) {
    const std::string folder = environment("SCOPELINE_OUTPUT");
    if (folder.empty() || !environment("SCOPELINE_LAUNCH").empty()) return;
    const auto began_with_it = [&](const Relative& process) {
        return is_listed("SCOPELINE_OUTPUT=" + folder, process.words("environ"));
    };
    const std::optional<Relative> self = Relative::at("self");
    if (!self || !began_with_it(*self)) return;
    Relative top = *self;
    for (int depth = 0; depth < most_ancestors; ++depth) {
        const std::optional<Relative> parent = top.above();
        if (!parent) break;
        const ShellUse use = shell_use_of(*parent);
        const bool inherits = began_with_it(*parent);
        if (use == ShellUse::prompt || (!inherits && use != ShellUse::script)) break;
        top = *parent;
        if (inherits) continue;
        ancestry.command = short_hash(self->file("cmdline"));
        if (!top.is_fork()) break;  // a subshell is part of its script
    }
    ancestry.launch = top.name();
}

// As the library loads: a daemon's parents leave. Forks keep it.
[[gnu::init_priority(102)]] const struct AncestryAtLoad : Ancestry {
    AncestryAtLoad() {
        uncancellably([&] { find_launch(*this); });
    }
} ancestry_at_load;

// No lock, which a fork could find held. Threads that race find the same.
struct {
    std::atomic<pid_t> owner{0};
    std::atomic<uint64_t> instance{0}, worker_of{0}, pid_space{0};
    std::atomic<int64_t> birth{0};
} known_self;

// `scopeline run` ends its launch's name with its pid.
bool stands_in_for_its_child(const Relative& parent) {
    const std::string launch = environment("SCOPELINE_LAUNCH");
    return launch.substr(launch.find('-') + 1) == std::to_string(parent.pid);
}

void look_at_self() {
    const std::optional<Relative> self = Relative::at("self");
    if (!self) {
        const int64_t time = unix_time();
        known_self.instance = short_hash(formatted("%d ", getpid()) + std::to_string(time));
        known_self.birth = monotonic_time();
        return;
    }
    const std::optional<Relative> parent = self->above();
    Relative program = *self;
    for (auto next = parent; next && program.is_worker_of(*next); next = program.above())
        program = *next;
    known_self.instance = self->name();
    known_self.pid_space = own_pid_space();
    known_self.worker_of = program.pid == self->pid ? 0 : program.name();
    known_self.birth = (parent && stands_in_for_its_child(*parent) ? parent : self)->birth();
}

}  // namespace

Ancestry own_ancestry(int pid) {
    if (known_self.owner != pid)
        uncancellably([&] {
            look_at_self();
            known_self.owner = pid;
        });
    return {known_self.instance,      known_self.worker_of, ancestry_at_load.launch,
            ancestry_at_load.command, known_self.birth,     known_self.pid_space};
}

int64_t own_birth() { return known_self.birth; }

}  // namespace scopeline::detail
