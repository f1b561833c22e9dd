#include "os/quotas.hpp"

#include <sys/resource.h>
#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <vector>

#include "os/process.hpp"

namespace scopeline::detail {
namespace {

std::vector<std::string> pieces_of(const std::string& text, char separator) {
    std::vector<std::string> pieces;
    for (size_t from = 0, to; from < text.size(); from = to + 1) {
        to = std::min(text.find(separator, from), text.size());
        pieces.push_back(text.substr(from, to - from));
    }
    return pieces;
}

bool lists(const std::string& controllers, const std::string& controller) {
    return (',' + controllers + ',').find(',' + controller + ',') != std::string::npos;
}

// The process's group in the hierarchy that has the controller, or in the unified one.
std::optional<std::string> own_control_group(const char* controller, bool is_unified) {
    for (const std::string& line : pieces_of(proc_file("self", "cgroup"), '\n')) {
        const std::vector<std::string> fields = pieces_of(line, ':');
        if (fields.size() >= 3 && (is_unified ? fields[1].empty() : lists(fields[1], controller)))
            return line.substr(fields[0].size() + fields[1].size() + 2);
    }
    return std::nullopt;
}

// `visit(folder, is_unified)`, for the process's control groups and all those above them.
template <class Visit>
void for_each_control_group(const char* controller, Visit visit) {
    for (const std::string& line : pieces_of(proc_file("self", "mountinfo"), '\n')) {
        const bool is_unified = line.find(" - cgroup2 ") != std::string::npos;
        if (!is_unified && line.find(" - cgroup ") == std::string::npos) continue;
        const std::vector<std::string> fields = pieces_of(line, ' ');
        if (fields.size() < 5 || (!is_unified && !lists(fields.back(), controller))) continue;
        const std::optional<std::string> group = own_control_group(controller, is_unified);
        if (!group) continue;
        // A container sees only a part of the hierarchy.
        const std::string root = fields[3] == "/" ? "" : fields[3];
        std::string below = group->rfind(root, 0) == 0 ? group->substr(root.size()) : "";
        for (;; below.resize(below.rfind('/'))) {
            visit(fields[4] + below, is_unified);
            if (below.find('/') == std::string::npos) break;
        }
    }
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

std::optional<int64_t> number_after(const char* key, const std::string& text) {
    const size_t at = text.find(key);
    int64_t number;
    if (at == std::string::npos ||
        std::sscanf(&text[at + std::strlen(key)], "%" SCNd64, &number) != 1)
        return std::nullopt;
    return number;
}

}  // namespace

std::optional<CpuQuota> CpuQuota::find() {
    std::optional<CpuQuota> tightest;
    for_each_control_group("cpu", [&](const std::string& group, bool is_unified) {
        const std::optional<double> allowed = quota_in(group, is_unified);
        if (allowed && (!tightest || *allowed < tightest->cores)) tightest = {*allowed, group};
    });
    return tightest;
}

std::optional<int64_t> CpuQuota::throttled_time() const {
    const std::string text = file_text(folder + "/cpu.stat");
    if (const auto microseconds = number_after("throttled_usec ", text))
        return *microseconds * 1000;
    return number_after("throttled_time ", text);
}

std::optional<int64_t> memory_room() {
    const std::optional<int64_t> available =
        number_after("MemAvailable:", file_text("/proc/meminfo"));
    if (!available) return std::nullopt;
    int64_t room = *available * 1024;
    for_each_control_group("memory", [&](const std::string& folder, bool is_unified) {
        const auto most = number_after(
            "", file_text(folder + (is_unified ? "/memory.max" : "/memory.limit_in_bytes")));
        // Cached files give way.
        const auto used =
            number_after(is_unified ? "anon " : "total_rss ", file_text(folder + "/memory.stat"));
        if (most && used) room = std::min(room, *most - *used);
    });
    rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur < INT64_MAX)
        if (const auto mapped = number_after("VmSize:", proc_file("self", "status")))
            room = std::min(room, int64_t(limit.rlim_cur) - *mapped * 1024);
    return std::max<int64_t>(room, 0);
}

}  // namespace scopeline::detail
