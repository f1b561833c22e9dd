// The scopes of one backward pass. They follow the modules whose nodes the engine is running.
#pragma once

#include "bindings/python/runtime_link.hpp"
#include "bindings/torch/module_tracker.hpp"

namespace scopeline::detail {

// Passes that share nodes meet each other's hooks, which would count a module's call twice.
struct OwnHooks {
    static constexpr uint64_t carried = 0, of_any_pass = UINT64_MAX;

    uint64_t serial = ++ModuleTracker::last_serial;
    bool has_carried = false;  // these are made once for all passes, and cannot be removed

    bool include(uint64_t mark) const {
        return mark == carried ? has_carried : mark == serial || mark == of_any_pass;
    }
};

// Whatever opens a scope may throw an interrupt.
class BackwardPass {
  public:
    // The guards of `rest` are the whole pass, what no module made, and recompute.
    explicit BackwardPass(ModuleTracker& tracker, ModulePath& rest, bool creates_graph)
        : tracker_(tracker), rest_(rest), creates_graph_(creates_graph) {}

    OwnHooks hooks{0};  // an inner pass's, while that runs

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
    // Whether a pass that starts now is part of this one.
    bool takes_inner_pass() const { return recomputes_ == size_t{node_recomputes_}; }

    ModulePath* open_path() const { return open_.empty() ? nullptr : open_.back(); }

  private:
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
