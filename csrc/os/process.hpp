// What the system says of this process, of others, and of their host.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace scopeline::detail {

int own_pid();
bool has_ended(int pid);
bool is_suspended(int pid);
// With more rights than its caller, as by setuid.
bool is_privileged();

// Both are empty if it cannot be read. `process` is a pid, or "self".
std::string file_text(const std::string& path);
std::string proc_file(const std::string& process, const char* name);

// 0 if the system does not say.
int64_t resident_bytes();

// The living descendants that have loaded this library, but not attached that System V segment.
// Their commands, by pid.
std::map<int, std::string> descendants_without(int segment);

// Both are empty if the system does not say.
const char* host_name();
const char* boot_name();

uint64_t random_id();

}  // namespace scopeline::detail
