// What a recording can lose, and how to tell the user.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "profile/profile.hpp"

namespace scopeline::detail {

enum class Loss {
    events,
    paths,
    depth,
    untimed,
    cut_short,
    unmatched,
    clock,
    threads,
    forks,
    spawns,
    unfollowed,
    gpu_unavailable,
    gpu_error,
    gpu_stream,
    gpu_capture,
    gpu_pool,
    gpu_partial,
    gpu_unfinished,
    gpu_paths,
    gpu_unplaced,
    operators,
    shapes,
    operator_calls,
    backward_nodes,
    counts,
    unscoped_counts,
    invalid_counts,
    unsaved_children,
    torn_samples,
    stacks,
    parents,
    guards,
    tags,
    work,
    tensors,
    kernels,
    kernels_unfinished,
    kernel_scopes,
    graph_kernels,
    end
};

constexpr size_t loss_kinds = size_t(Loss::end);
using Losses = std::array<uint64_t, loss_kinds>;

void count_loss(Profile& profile, Loss loss, uint64_t count);

// For a loss whose wording ends in a reason that only the recording knows.
void explain_loss(Profile& profile, Loss loss, const std::string& reason);

// A sentence for each loss. Events that left the buffer change no statistic and are normal in a
// long run, so they are no warning.
std::vector<std::string> loss_warnings(const Profile& profile);
std::optional<std::string> lost_events_note(const Profile& profile);

}  // namespace scopeline::detail
