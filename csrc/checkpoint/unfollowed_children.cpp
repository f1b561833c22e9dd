#include "checkpoint/unfollowed_children.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "base/text.hpp"
#include "os/proc.hpp"
#include "profile/losses.hpp"

namespace scopeline::detail {
namespace {

constexpr size_t unfollowed_named = 8;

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
            if (const auto status = ProcessStatus::of(pid)) all.emplace(status->parent, *status);
    return all;
}

bool is_unfollowed(int pid, int page) {
    const std::string maps = proc_file(std::to_string(pid), "maps");
    for (size_t at = 0; (at = maps.find(" /SYSV", at + 1)) != std::string::npos;)
        if (int segment;
            std::sscanf(&maps[maps.rfind('\n', at) + 1], "%*s %*s %*s %*s %d", &segment) == 1 &&
            segment == page)
            return false;
    // The list of one that ends meanwhile stops short.
    return maps.find("/libscopeline-") != std::string::npos &&
           maps.find("[stack]") != std::string::npos;
}

}  // namespace

std::map<int, std::string> unfollowed_children(int page) {
    std::map<int, std::string> found;
    if (page < 0 || !has_children()) return found;
    std::multimap<int, ProcessStatus> all = processes_by_parent();
    for (std::vector<int> parents{getpid()}; !parents.empty();) {
        const auto [first, end] = all.equal_range(parents.back());
        parents.pop_back();
        for (auto child = first; child != end; child = all.erase(child)) {
            const ProcessStatus& status = child->second;
            parents.push_back(status.pid);
            if (is_unfollowed(status.pid, page)) found.emplace(status.pid, status.command);
        }
    }
    return found;
}

void warn_of_unfollowed(Profile& profile, const std::map<int, std::string>& children) {
    std::string list;
    size_t count = 0;
    for (const auto& [pid, name] : children) {
        if (++count > unfollowed_named) break;
        list += "pid " + std::to_string(pid) + " (" + as_text(name) + "), ";
    }
    count_loss(profile, Loss::unfollowed, children.size());
    explain_loss(profile, Loss::unfollowed,
                 list + (count > unfollowed_named ? "..., " : "") +
                     "started too early. Import scopeline before a pool is forked, and start the "
                     "profiler before one is spawned");
}

}  // namespace scopeline::detail
