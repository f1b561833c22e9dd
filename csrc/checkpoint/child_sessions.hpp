// Sessions that have a checkpoint writer: a profiler's, the one that SCOPELINE_OUTPUT asks for, and
// those that a child process continues.
#pragma once

#include "checkpoint/checkpoint_writer.hpp"

namespace scopeline::detail {

constexpr double default_interval = 5, shortest_interval = 0.001, longest_interval = 1e6;

struct OutputOptions {
    std::string folder;
    double interval = default_interval;  // in seconds
    bool has_own_file = true;            // or else the folder is for the children alone
};

// Throws std::system_error. It reads the environment, so a host keeps its lock.
SessionRef start_with_output(const Options& options, const OutputOptions& output);
// Comes next, unless the session is in the background, and waits for the first checkpoint.
void begin_output(const SessionRef& session) noexcept;
// Comes after a stop, and has the last files written.
ProfileRef finish_with_output(Session& session);
void note_unfollowed_children(Session& session) noexcept;

std::vector<SessionRef> sessions_with_output();
// Of those in a child process. Only one that is a rank of its own, and no fork, has a GPU.
Options child_options(const SharedSettings& settings, bool may_have_gpu);

// Tickets, separated by spaces, let a program that this one starts join its recordings.
std::string open_tickets();
// For this process's recordings, open and to come.
void note_rank(uint32_t rank, uint32_t world_size);
void join_recordings(const std::string& tickets);
// Those that a parent has started since this process did.
void join_invited_recordings();

// Has this process, and its children, bring their files in that folder up to date.
void flush_folder(const char* folder);
// For a process that ends.
void finish_outputs(bool only_inherited);
// Before exec or _exit, which run no exit handler, and again if that has failed.
void set_outputs_leaving(bool leaving);

}  // namespace scopeline::detail
