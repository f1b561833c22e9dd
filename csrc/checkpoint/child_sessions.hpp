// Sessions that have an output: a profiler's, the one that SCOPELINE_OUTPUT asks for, and those
// that a child process continues.
#pragma once

#include "session/lifecycle.hpp"

namespace scopeline::detail {

constexpr double default_interval = 5, shortest_interval = 0.001, longest_interval = 1e6;

struct OutputOptions {
    std::string folder;
    double interval = default_interval;  // in seconds
    bool has_own_file = true;            // or else the folder is for the children alone
};

// Null, with errno set, if the system refuses. It reads the environment, so a host keeps its lock.
SessionRef start_with_output(SessionOptions options, const OutputOptions& output);
// Comes next, and waits for the first checkpoint.
void begin_output(const SessionRef& session) noexcept;

// For SCOPELINE_OUTPUT. Throws std::system_error.
void start_in_background(SessionOptions options, const OutputOptions& output);
bool records_in_background(const std::string& folder);

// Tickets, separated by spaces, let a program that this one starts join its recordings.
std::string open_tickets();
void join_recordings(const std::string& tickets);
// Those that a parent has started since this process did.
void join_invited_recordings();

// For a forked child. Null if that session's children are not recorded.
std::optional<SessionOptions> options_after_fork(const Session& inherited);

// Has the children of a session write their files now.
void flush_children(Session& session);
ChildFiles children_of(Session& session, bool before_latest_reset);
// After a reset, once those have been read.
void forget_earlier_children(Session& session);

// For a process that ends.
void finish_outputs(bool only_inherited);
// Before exec or _exit, which run no exit handler, and again if that has failed.
void set_outputs_leaving(bool leaving);

// A process that inherits a recording may never use it. It gets a thread and a file only at its
// first scope, which calls this.
void wake_outputs();
void let_outputs_sleep();

}  // namespace scopeline::detail
