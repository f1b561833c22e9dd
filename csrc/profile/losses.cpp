#include "profile/losses.hpp"

#include "base/text.hpp"

namespace scopeline::detail {
namespace {

struct Wording {
    const char* key;  // public: a key of Profile.dropped
    const char* noun;
    const char* explanation;
    bool needs_reason = false;
};

constexpr Wording wordings[loss_kinds] = {
    {"events", "older event", "left the event buffer. The statistics still count every call."},
    {"paths", "call",
     "went to (other), past the limit on distinct paths. Ids and other changing values belong in "
     "tag(), not in names."},
    {"depth", "call", "went to (other), past the limit on nesting."},
    {"untimed", "call", "went untimed, for lack of memory or far past the limit on nesting."},
    {"cut_short", "call",
     "outlived the enclosing scope, task or thread and stopped counting there. For a guard left "
     "open across a yield, decorate the generator instead."},
    {"unmatched", "scope exit", "matched no recorded entry and had no effect."},
    {"clock", "call", "saw the clock run backwards and counted as 0ns."},
    {"threads", "finished thread", "went to (other threads), past the limit on separate threads."},
    {"forks", "fork", "went unrecorded. Profiler(children=True) records child processes too."},
    {"spawns", "spawned worker",
     "went unrecorded. Profiler(children=True) records child processes too."},
    {"unfollowed", "worker", "went unrecorded: ", true},
    {"gpu_unavailable", "call", "got no GPU time: ", true},
    {"gpu_error", "call", "got no GPU time: ", true},
    {"gpu_stream", "call",
     "got no GPU time: the stream is not known. PyTorch and CuPy disagree, JAX hides it, or it was "
     "given outside the task. Pass stream=."},
    {"gpu_capture", "call",
     "got no GPU time during a CUDA graph capture. Put a scope around the graph's replay."},
    {"gpu_pool", "call",
     "got no GPU time, as too many were waiting for the GPU. Use fewer scopes."},
    {"gpu_partial", "call",
     "got no GPU time, having begun before a start or reset, or ended out of turn."},
    {"gpu_unfinished", "call",
     "got no GPU time, being still on the GPU at a reset, or when the wait for it ended."},
    {"gpu_paths", "call", "got no GPU time, past the limit on distinct paths."},
    {"gpu_unplaced", "GPU span",
     "could not be placed on the host's clock. The statistics still count every call."},
    {"operators", "call", "went undescribed, past the limit on distinct operators."},
    {"shapes", "call", "went to (other) in the ops view, past the limit on distinct shapes."},
    {"operator_calls", "older call", "left the buffer of described calls."},
    {"backward_nodes", "autograd node",
     "went to (unattributed), as the module calls behind them were too long ago."},
    {"counts", "count", "went unrecorded, past the limit on distinct names and scopes."},
    {"unscoped_counts", "count", "went unrecorded, as no recorded scope was open."},
    {"invalid_counts", "count",
     "went unrecorded, for an empty name or an amount outside 0 to 1e30."},
    {"unsaved_children", "worker",
     "could neither write a file nor hand its calls over, so they are missing."},
    {"torn_samples", "sample", "could not be read, as the stack kept changing."},
    {"stacks", "rare stack", "lost detail, past the limit on distinct stacks."},
    {"parents", "call", "went to the root, as the parent was past a limit on distinct paths."},
    {"guards", "guard", "got no time line, past the limit on guards that are open at once."},
    {"tags", "tag", "went unrecorded, outside any outermost scope or past the limit for one call."},
    {"flops", "call", "went without FLOPs, past the limit on distinct paths."},
    {"tensors", "tensor", "went uncounted, past the limit on those that are alive at once."},
    {"kernels", "kernel", "went untimed, as CUPTI lacked room or gave no valid time."},
    {"kernels_unfinished", "call",
     "of CUDA went untimed, being still on the GPU when the wait ended."},
    {"kernel_scopes", "kernel", "went to (other), past the limit on distinct scopes and kernels."},
    {"graph_kernels", "kernel",
     "came from a CUDA graph whose capture was not recorded, and went to the scope that replayed "
     "it."},
};

// These change no exact figure, and the views that they bear on tell of them.
bool is_routine(Loss loss) {
    return loss == Loss::events || loss == Loss::operator_calls || loss == Loss::torn_samples ||
           loss == Loss::stacks;
}

std::optional<std::string> sentence(const Profile& profile, const Wording& wording) {
    const auto counter = profile.dropped.find(wording.key);
    if (counter == profile.dropped.end()) return std::nullopt;
    return format_count(counter->second) + ' ' + wording.noun +
           (counter->second == 1 ? " " : "s ") + wording.explanation;
}

}  // namespace

void count_loss(Profile& profile, Loss loss, uint64_t count) {
    if (count > 0) profile.dropped[wordings[size_t(loss)].key] += count;
}

void explain_loss(Profile& profile, Loss loss, const std::string& reason) {
    if (auto text = sentence(profile, wordings[size_t(loss)]))
        profile.warnings.push_back(*text + reason + '.');
}

std::vector<std::string> loss_warnings(const Profile& profile) {
    std::vector<std::string> warnings;
    for (size_t loss = 0; loss < loss_kinds; ++loss)
        if (auto text = sentence(profile, wordings[loss]);
            text && !is_routine(Loss(loss)) && !wordings[loss].needs_reason)
            warnings.push_back(*text);
    return warnings;
}

std::optional<std::string> lost_events_note(const Profile& profile) {
    return sentence(profile, wordings[size_t(Loss::events)]);
}

}  // namespace scopeline::detail
