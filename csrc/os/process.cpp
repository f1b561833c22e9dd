#include "os/process.hpp"

#include <fcntl.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <vector>

namespace scopeline::detail {
namespace {

// Read as the library loads: a guard that prints every few microseconds must not open files.
[[gnu::init_priority(101)]] const struct Machine {
    char host[256] = "";
    char boot[40] = "";

    Machine() {
        const int kept = errno;
        gethostname(host, sizeof host - 1);
        if (std::FILE* file = std::fopen("/proc/sys/kernel/random/boot_id", "re")) {
            if (std::fscanf(file, "%39s", boot) != 1) boot[0] = '\0';
            std::fclose(file);
        }
        errno = kept;
    }
} machine;

struct ProcessStatus {
    int pid, parent = 0;
    char state = 0;  // 0 if there is no such process
    std::string command;

    explicit ProcessStatus(int process) : pid(process) {
        const std::string text = proc_file(std::to_string(pid), "stat");
        const size_t from = text.find('(') + 1, to = text.rfind(')');
        if (to != std::string::npos && std::sscanf(&text[to], ") %c %d", &state, &parent) == 2)
            command = text.substr(from, to - from);
    }
};

bool has_children() {
    siginfo_t ignored;
    return waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0;
}

// Not every kernel lists a process's children.
std::multimap<int, ProcessStatus> processes_by_parent() {
    std::multimap<int, ProcessStatus> all;
    std::error_code error;
    for (std::filesystem::directory_iterator entry("/proc", error), end; !error && entry != end;
         entry.increment(error))
        if (const int pid = std::atoi(entry->path().filename().c_str()); pid > 0)
            if (const ProcessStatus status(pid); status.state) all.emplace(status.parent, status);
    return all;
}

bool lacks_segment(int pid, int wanted) {
    const std::string maps = proc_file(std::to_string(pid), "maps");
    for (size_t at = 0; (at = maps.find(" /SYSV", at + 1)) != std::string::npos;)
        if (int segment;
            std::sscanf(&maps[maps.rfind('\n', at) + 1], "%*s %*s %*s %*s %d", &segment) == 1 &&
            segment == wanted)
            return false;
    // The list of one that ends meanwhile stops short.
    return maps.find("/libscopeline-") != std::string::npos &&
           maps.find("[stack]") != std::string::npos;
}

}  // namespace

int own_pid() { return getpid(); }

bool has_ended(int pid) { return kill(pid, 0) != 0 && errno == ESRCH; }

bool is_suspended(int pid) {
    const char state = ProcessStatus(pid).state;
    return state == 'T' || state == 't';
}

bool is_privileged() { return getauxval(AT_SECURE); }

std::string proc_file(const std::string& process, const char* name) {
    return file_text("/proc/" + process + '/' + name);
}

std::string file_text(const std::string& path) {
    const struct File {
        int descriptor;
        ~File() { close(descriptor); }
    } file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    std::string text;
    char chunk[4096];
    for (ssize_t size; (size = read(file.descriptor, chunk, sizeof chunk)) > 0;)
        text.append(chunk, size_t(size));
    return text;
}

int64_t resident_bytes() {
    const std::string pages = proc_file("self", "statm");
    const size_t space = pages.find(' ');
    return space == std::string::npos ? 0 : std::atoll(&pages[space]) * sysconf(_SC_PAGESIZE);
}

std::map<int, std::string> descendants_without(int segment) {
    std::map<int, std::string> found;
    if (segment < 0 || !has_children()) return found;
    std::multimap<int, ProcessStatus> all = processes_by_parent();
    for (std::vector<int> parents{getpid()}; !parents.empty();) {
        const auto [first, end] = all.equal_range(parents.back());
        parents.pop_back();
        for (auto child = first; child != end; child = all.erase(child)) {
            const ProcessStatus& status = child->second;
            parents.push_back(status.pid);
            if (lacks_segment(status.pid, segment)) found.emplace(status.pid, status.command);
        }
    }
    return found;
}

const char* host_name() { return machine.host; }
const char* boot_name() { return machine.boot; }

uint64_t random_id() {
    const auto time = uint64_t(std::chrono::steady_clock::now().time_since_epoch().count());
    uint64_t id = time ^ uint64_t(getpid()) << 40;  // if there is no randomness yet
    [[maybe_unused]] const ssize_t drawn = getrandom(&id, sizeof id, GRND_NONBLOCK);
    return id;
}

}  // namespace scopeline::detail
