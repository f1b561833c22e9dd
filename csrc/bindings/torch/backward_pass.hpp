// The scopes of one backward pass. They follow the modules whose nodes the engine is running.
#pragma once

#include "bindings/python/runtime_link.hpp"
#include "bindings/torch/module_tracker.hpp"

namespace scopeline::detail {

class HookedPass;

// Whatever opens a scope may throw an interrupt. The visits take the GIL only if they need it.
class BackwardPass {
  public:
    // The guards of `rest` are the whole pass, what no module made, and recompute.
    explicit BackwardPass(ModuleTracker& tracker, ModulePath& rest, bool creates_graph)
        : tracker_(tracker), rest_(rest), creates_graph_(creates_graph) {}

    HookedPass* plan = nullptr;  // an inner pass's, while that runs

    void begin();
    void end();

    // The next node is of `path`. Of the calls that are open, at most `keep` go on.
    void visit(ModulePath* path, uint32_t keep);

    // What follows is the pass's own, such as a wait for other ranks.
    void leave_modules() {
        if (recomputes_ == 0) close_to(0), has_left_modules_ = true;
    }

    // These nest. Meanwhile the modules' calls are suspended.
    void begin_recompute();
    void end_recompute();
    // For a node that recomputes and then starts a pass of its own. It ends with the next visit.
    void recompute_in_node();
    bool is_recomputing() const { return recomputes_ > 0; }
    // Whether a pass that starts now is part of this one.
    bool takes_inner_pass() const { return recomputes_ == size_t{node_recomputes_}; }

    ModulePath* open_path() const { return open_.empty() ? nullptr : open_.back(); }

  private:
    void move_to(ModulePath* path, uint32_t keep);
    void close_to(uint32_t depth);
    void open_up_to(ModulePath& path);

    ModuleTracker& tracker_;
    ModulePath& rest_;
    const bool creates_graph_;
    std::vector<ModulePath*> open_;  // by depth
    SuspendedCall suspended_;
    size_t recomputes_ = 0;
    bool node_recomputes_ = false, has_left_modules_ = false;
};

}  // namespace scopeline::detail
