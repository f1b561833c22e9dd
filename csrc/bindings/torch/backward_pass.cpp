#include "bindings/torch/backward_pass.hpp"

#include "bindings/scopes/generator_call.hpp"
#include "bindings/scopes/timed_call.hpp"

namespace scopeline::detail {
namespace {

void open(const HeldGuard& guard, Owner owner) {
    if (!guard.try_enter(owner)) with_gil([&] { checked(enter_as(guard.site, owner)); });
}

void close(const HeldGuard& guard, Owner owner) {
    if (!guard.try_exit(owner)) with_gil([&] { leave(guard.site, owner); });
}

}  // namespace

void BackwardPass::begin() { open(rest_.forward, owner_at(this)); }

void BackwardPass::end() {
    while (recomputes_ > 0) end_recompute();
    close_to(0);
    close(rest_.forward, owner_at(this));
}

[[gnu::hot]] void BackwardPass::visit(ModulePath* path, uint32_t keep) {
    if (!takes_inner_pass() || has_left_modules_) return;
    if (!path) path = &rest_, keep = 1;
    if (!node_recomputes_ && !creates_graph_) return move_to(path, keep);
    with_gil([&] {
        if (std::exchange(node_recomputes_, false)) end_recompute();
        move_to(path, keep);
        if (creates_graph_) tracker_.note(ModuleThread::of(tracker_), path);
    });
}

[[gnu::hot]] void BackwardPass::move_to(ModulePath* path, uint32_t keep) {
    const size_t deepest = std::min<size_t>(keep, open_.size());
    const ModulePath* shared = path;
    while (shared && (shared->depth > deepest || open_[shared->depth - 1] != shared))
        shared = shared->parent;
    close_to(depth_of(shared));
    open_up_to(*path);
}

void BackwardPass::begin_recompute() {
    if (recomputes_++ > 0) return;
    if (!open_.empty()) suspend_scopes(suspended_, owner_at(open_.front()));
    tracker_.note(ModuleThread::of(tracker_), open_path());
    open(rest_.recompute, owner_at(&suspended_));
}

void BackwardPass::end_recompute() {
    if (recomputes_ == 0 || --recomputes_ > 0) return;
    close(rest_.recompute, owner_at(&suspended_));
    if (!open_.empty() && !resume_scopes(suspended_)) open_.clear();
}

void BackwardPass::recompute_in_node() {
    if (!takes_inner_pass() || std::exchange(node_recomputes_, true)) return;
    with_gil([&] { begin_recompute(); });
}

void BackwardPass::close_to(uint32_t depth) {
    for (; open_.size() > depth; open_.pop_back())
        close(open_.back()->backward, owner_at(open_.back()));
}

void BackwardPass::open_up_to(ModulePath& path) {
    if (open_.size() == path.depth) return;
    if (path.parent) open_up_to(*path.parent);
    if (open_.size() == open_.capacity()) open_.reserve(2 * path.depth + 8);
    open(path.backward, owner_at(&path));
    open_.push_back(&path);
}

}  // namespace scopeline::detail
