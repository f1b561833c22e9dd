// A context manager around the autograd engine: it begins a pass, or joins the one that is running.
#pragma once

#include <optional>

#include "bindings/torch/backward_pass.hpp"

namespace scopeline::detail {

inline BackwardPass* own_pass(uint64_t tracker) {
    const ModuleThread& thread = ModuleThread::own();
    return thread.tracker == tracker ? thread.place().interrupted() : nullptr;
}

class HookedPass {
  public:
    HookedPass(nb::handle tracker, ModulePath& rest, bool creates_graph)
        : tracker_object_(nb::borrow(tracker)), tracker_(nb::cast<ModuleTracker&>(tracker)) {
        outer_ = own_pass(tracker_.serial);
        if (outer_ && !outer_->takes_inner_pass()) outer_ = nullptr;
        if (!outer_) pass_.emplace(tracker_, rest, creates_graph);
    }

    bool is_inner() const { return outer_; }

    OwnHooks hooks;
    nb::list handles;
    size_t forgotten_nodes = 0;
    // While FLOPs are counted: see signature_of().
    uint64_t signature = 0;
    nb::list other_nodes;

    void enter() {
        if (forgotten_nodes > 0) count_forgotten_nodes();
        first_node_ = tracker_.next_node();
        outer_hooks_ = std::exchange((outer_ ? *outer_ : *pass_).hooks, hooks);
        if (outer_) return outer_->visit(outer_->open_path(), UINT32_MAX);
        pass_->begin();
        place_.emplace(ModuleThread::of(tracker_),
                       ModulePlace{nullptr, nullptr, nullptr, &*pass_, first_node_});
    }

    void exit(nb::args) {
        if (outer_) outer_->hooks = outer_hooks_;
        if (place_) {
            place_.reset();
            ModuleThread& thread = ModuleThread::of(tracker_);
            tracker_.note(thread, thread.place().noted);
            pass_->end();
        }
        for (nb::handle handle : handles) checked(call_python(nb::getattr(handle, "remove").ptr()));
    }

    // For the nodes that the pass has made, or None.
    nb::object stamp() const {
        const std::shared_ptr<ModuleTrail>& trail = ModuleThread::of(tracker_).trail;
        return trail ? Stamp::make(trail, {first_node_, tracker_.next_node()}) : nb::none();
    }

  private:
    void count_forgotten_nodes() const {
        if (!runtime->sync_thread()) return;
        auto& log = *static_cast<ThreadLog*>(scopeline_private_thread);
        for (size_t node = 0; node < forgotten_nodes; ++node) log.count(Loss::backward_nodes);
    }

    nb::object tracker_object_;
    ModuleTracker& tracker_;
    BackwardPass* outer_;
    OwnHooks outer_hooks_{0};
    uint64_t first_node_ = 0;
    std::optional<BackwardPass> pass_;
    std::optional<EnteredPlace> place_;
};

}  // namespace scopeline::detail
