// What /proc says of a process.
#pragma once

#include <optional>
#include <string>

namespace scopeline::detail {

// `process` is a pid, or "self". Empty if it cannot be read.
std::string proc_file(const std::string& process, const char* name);

struct ProcessStatus {
    int pid = 0, parent = 0;
    char state = 0;
    std::string command;

    static std::optional<ProcessStatus> of(int pid);

    bool is_suspended() const { return state == 'T' || state == 't'; }
};

}  // namespace scopeline::detail
