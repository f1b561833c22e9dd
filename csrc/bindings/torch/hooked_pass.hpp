// The hooks of one call of the autograd engine. It begins a pass, or joins the one that is running.
#pragma once

#include <optional>

#include "bindings/torch/autograd_graph.hpp"
#include "bindings/torch/backward_pass.hpp"
#include "bindings/torch/node_hooks.hpp"

namespace scopeline::detail {

inline BackwardPass* own_pass(uint64_t tracker) {
    const ModuleThread& thread = ModuleThread::own();
    return thread.tracker == tracker ? thread.place().interrupted() : nullptr;
}

class HookedPass {
  public:
    HookedPass(nb::handle tracker, ModulePath& rest, bool creates_graph)
        : tracker_object_(nb::borrow(tracker)), tracker_(*nb::inst_ptr<ModuleTracker>(tracker)) {
        outer_ = own_pass(tracker_.serial);
        if (outer_ && !outer_->takes_inner_pass()) outer_ = nullptr;
        if (!outer_) pass_.emplace(tracker_, rest, creates_graph);
    }

    bool is_inner() const { return outer_; }

    size_t forgotten_nodes = 0;
    // While FLOPs are counted: see signature_of().
    uint64_t signature = 0;
    nb::list other_nodes;

    void hook(std::vector<Visit> visits, nb::handle node_hooks, const NodeReader& reader) {
        hooks_ = nb::borrow(node_hooks);
        visits_ = std::move(visits);
        AddressMap<const Visit*>& by_hook = by_hook_.emplace(visits_.size());
        NodeHooks& own = *nb::inst_ptr<NodeHooks>(hooks_);
        for (const Visit& visit : visits_)
            by_hook[own.hook(*visit.node, reader, handles_)] = &visit;
    }

    // The engine cannot be interrupted, so what is thrown waits until it returns.
    void reach(HookId hook, BackwardPass& pass) noexcept try {
        const Visit* visit = by_hook_->find(hook);
        if (!visit) return;
        // The engine's last callbacks, where DDP waits for its gradients, are no module's.
        if (!outer_ && !std::exchange(has_begun_, true))
            nb::inst_ptr<NodeHooks>(hooks_)->await_last_callbacks();
        pass.visit(visit->path, visit->keep);
        if (visit->recomputes) pass.recompute_in_node();
    } catch (const std::exception&) {
        if (!thrown_) thrown_ = std::current_exception();
    }

    void reach_end(BackwardPass& pass) noexcept try {
        pass.visit(nullptr, 0);
    } catch (const std::exception&) {
        if (!thrown_) thrown_ = std::current_exception();
    }

    void enter() {
        if (forgotten_nodes > 0) count_forgotten_nodes();
        first_node_ = tracker_.next_node();
        outer_plan_ = std::exchange((outer_ ? *outer_ : *pass_).plan, this);
        if (outer_) {
            // The node after one that recomputes has a hook of its own.
            if (!outer_->is_recomputing()) outer_path_ = outer_->open_path();
            return outer_->visit(outer_->open_path(), UINT32_MAX);
        }
        pass_->begin();
        place_.emplace(ModuleThread::of(tracker_),
                       ModulePlace{nullptr, nullptr, nullptr, &*pass_, first_node_});
    }

    void exit() {
        if (outer_) outer_->plan = outer_plan_;
        if (place_) {
            place_.reset();
            ModuleThread& thread = ModuleThread::of(tracker_);
            tracker_.note(thread, thread.place().noted);
            pass_->end();
        }
        for (nb::handle handle : handles_)
            checked(call_python(nb::getattr(handle, "remove").ptr()));
        if (outer_path_) outer_->visit(outer_path_, UINT32_MAX);
        if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
    }

    // Ties the nodes that the pass has made to its results.
    void stamp(nb::handle gradients) const {
        if (const auto& trail = ModuleThread::of(tracker_).trail)
            tracker_.stamper.stamp(gradients, trail, {first_node_, tracker_.next_node()});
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
    HookedPass* outer_plan_ = nullptr;
    ModulePath* outer_path_ = nullptr;  // to go back to
    nb::object hooks_;
    nb::list handles_;
    std::vector<Visit> visits_;
    std::optional<AddressMap<const Visit*>> by_hook_;
    bool has_begun_ = false;
    std::exception_ptr thrown_;
    uint64_t first_node_ = 0;
    std::optional<BackwardPass> pass_;
    std::optional<EnteredPlace> place_;
};

}  // namespace scopeline::detail
