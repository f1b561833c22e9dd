#include "os/proc.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

namespace scopeline::detail {

std::string proc_file(const std::string& process, const char* name) {
    const std::string path = "/proc/" + process + '/' + name;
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

std::optional<ProcessStatus> ProcessStatus::of(int pid) {
    const std::string text = proc_file(std::to_string(pid), "stat");
    const size_t from = text.find('(') + 1, to = text.rfind(')');
    ProcessStatus status;
    if (to == std::string::npos ||
        std::sscanf(&text[to], ") %c %d", &status.state, &status.parent) != 2)
        return std::nullopt;
    status.pid = pid;
    status.command = text.substr(from, to - from);
    return status;
}

}  // namespace scopeline::detail
