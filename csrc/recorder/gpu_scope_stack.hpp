// What the open calls of one stack have outside the call tree: a device, GPU events, NVTX ranges.
#pragma once

#include <vector>

#include "cuda/nvtx.hpp"
#include "recorder/frame.hpp"
#include "recorder/thread_log.hpp"

namespace scopeline::detail {

class GpuScopeStack {
  public:
    // Whether a Python scope entered now would be timed on a stream that it has to look up.
    bool needs_stream(const ThreadLog& log, Device declared) const;

    // Before the call's host clock starts.
    void open(ThreadLog& log, Node& node, Language language, Target&& target);

    void note_start(Ticks start) { scopes_.back().opened = start; }

    void note_inputs(uint64_t key) { scopes_.back().inputs_key = key; }

    // For the latest open(). Without `end`, the call was broken off and its GPU time is unknown.
    void close(ThreadLog& log, const Node& node, std::optional<Ticks> end);
    void clear() { scopes_.clear(); }
    const Target& latest_target() const { return scopes_.back().target; }

  private:
    // A task may outlive the stream that its creator was given, so it cannot use that one.
    static constexpr size_t another_stack = none - 1;

    struct GpuScope {
        GpuScope(Target&& asked, Device resolved, size_t given_by)
            : target(std::move(asked)), device(resolved), giver(given_by) {}

        Target target;
        Device device;  // declared here or by an enclosing scope
        size_t giver;   // the scope that was given a stream, or `none`
        Ticks opened = 0;
        uint64_t start_order = 0;
        uint64_t inputs_key = 0;
        bool is_only_phase = false;
        cuda::OpenPair pair{};
        nvtx::Range range{};
    };

    void time_as_phase(ThreadLog& log);
    Device enclosing_device(const ThreadLog& log) const;
    size_t enclosing_giver(const ThreadLog& log) const;

    std::vector<GpuScope> scopes_;
};

Loss loss_for(cuda::Skip skip);

}  // namespace scopeline::detail
