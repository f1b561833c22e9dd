// The engine runs one thread's nodes from the newest to the oldest. So it is enough to hook the
// newest node of each stretch: all that follows belongs to that module, until the next hook.
#include "bindings/backward_hooks.hpp"

#include <optional>

#include "bindings/autograd_graph.hpp"
#include "bindings/backward_pass.hpp"
#include "bindings/site.hpp"

namespace scopeline::detail {
namespace {

bool is_partly_modules(const ThreadsNodes& group) {
    Trail& trail = *group.trail;
    const nb::ft_lock_guard lock(trail.mutex);
    return std::any_of(group.nodes.begin(), group.nodes.end(), [&](const GraphNode& node) {
        const size_t count = trail.count_up_to(node.number);
        return count > 0 && trail.stretches[count - 1].path;
    });
}

struct Visit {
    const GraphNode* node;
    ModulePath* path;
    uint32_t keep;
    bool is_first_pass;
};

struct PassOptions {
    bool partial;  // the engine may skip any node, or mix those of several threads
    bool keeps_graph, creates_graph;
};

std::vector<Visit> plan_visits(Trail& trail, const std::vector<GraphNode>& nodes,
                               const PassOptions& options, nb::handle recomputing_type) {
    const nb::ft_lock_guard lock(trail.mutex);
    std::vector<Visit> visits;
    size_t last = trail.count_up_to(nodes.front().number);
    bool follows_recompute = false, is_first_pass = false;
    for (const GraphNode& node : nodes) {
        const size_t count = trail.count_up_to(node.number);
        Stretch* stretch = count ? &trail.stretches[count - 1] : nullptr;
        const bool is_newest = count != last || visits.empty();
        if (is_newest)
            is_first_pass = stretch && !options.keeps_graph && !std::exchange(stretch->spent, true);
        ModulePath* path = stretch ? stretch->path : nullptr;
        uint32_t keep = depth_of(path);
        for (; last > count; --last) keep = std::min(keep, trail.stretches[last - 1].lowest);
        const bool recomputes = node.object.type().is(recomputing_type);
        if (is_newest || options.partial || recomputes || follows_recompute)
            visits.push_back({&node, path, keep, is_first_pass});
        follows_recompute = recomputes;
    }
    return visits;
}

BackwardPass* own_pass(uint64_t tracker) {
    const ModuleThread& thread = ModuleThread::own();
    return thread.tracker == tracker ? thread.place().interrupted() : nullptr;
}

// It may outlive the tracker, on a graph that is kept.
nb::object make_hook(uint64_t tracker, ModulePath* path, uint32_t keep, bool recomputes) {
    return nb::cpp_function([=](nb::args) {
        BackwardPass* pass = own_pass(tracker);
        if (pass) pass->visit(path, keep);
        if (pass && recomputes) pass->recompute_in_node();
    });
}

// A context manager around the engine.
class HookedPass {
  public:
    HookedPass(nb::handle tracker, ModulePath& rest, bool creates_graph)
        : tracker_object_(nb::borrow(tracker)), tracker_(nb::cast<ModuleTracker&>(tracker)) {
        outer_ = own_pass(tracker_.serial);
        if (outer_ && !outer_->takes_inner_pass()) outer_ = nullptr;
        if (!outer_) pass_.emplace(tracker_, rest, creates_graph);
    }

    bool is_inner() const { return outer_; }

    nb::list handles;

    void enter() {
        if (outer_) return outer_->visit(outer_->open_path(), UINT32_MAX);
        pass_->begin();
        place_.emplace(ModuleThread::of(tracker_), ModulePlace{nullptr, nullptr, nullptr, &*pass_});
    }

    void exit(nb::args) {
        if (place_) {
            place_.reset();
            tracker_.note(ModuleThread::of(tracker_).place().noted);
            pass_->end();
        }
        for (nb::handle handle : handles) checked(call_python(nb::getattr(handle, "remove").ptr()));
    }

  private:
    nb::object tracker_object_;
    ModuleTracker& tracker_;
    BackwardPass* outer_;
    std::optional<BackwardPass> pass_;
    std::optional<EnteredPlace> place_;
};

struct BackwardHooks {
    nb::object tracker_object;
    ModulePath* rest;
    nb::object carrier_of;  // a tensor whose only hook is the one given
    nb::object queue_callback;
    nb::object recomputing_type;

    ModuleTracker& tracker() const { return nb::cast<ModuleTracker&>(tracker_object); }

    // None if no observed module made any of the graph.
    nb::object prepare(nb::list roots, bool partial, bool keeps_graph, bool creates_graph) {
        if (current_interest() == Interest::off) return nb::none();
        const std::vector<ThreadsNodes> groups = nodes_under(roots, tracker());
        auto pass = std::make_unique<HookedPass>(tracker_object, *rest, creates_graph);
        if (!pass->is_inner() && std::none_of(groups.begin(), groups.end(), is_partly_modules))
            return nb::none();
        const PassOptions options{partial || groups.size() > 1, keeps_graph, creates_graph};
        const nb::str add_hooks("_register_hook_dict");
        for (const auto& [trail, nodes] : groups) {
            if (!pass->is_inner()) add_removable(*pass, nodes.front(), make_opening());
            for (const Visit& visit : plan_visits(*trail, nodes, options, recomputing_type))
                attach(*pass, visit, add_hooks);
        }
        return nb::cast(pass.release(), nb::rv_policy::take_ownership);
    }

    // The engine's last callbacks, where DDP waits for its gradients, are no module's.
    nb::object make_opening() const {
        return nb::cpp_function([queue = queue_callback, serial = tracker().serial](nb::args) {
            checked(call_python(queue.ptr(), make_hook(serial, nullptr, 0, false).ptr()));
        });
    }

    static void add_removable(HookedPass& pass, const GraphNode& node, nb::handle hook) {
        pass.handles.append(
            checked(call_python(nb::getattr(node.object, "register_prehook").ptr(), hook.ptr())));
    }

    // A carrier's hook is ten times quicker to add, but stays as long as the node does.
    void attach(HookedPass& pass, const Visit& visit, nb::handle add_hooks) const {
        const bool recomputes = visit.node->object.type().is(recomputing_type);
        const auto hook = [&] {
            return make_hook(tracker().serial, visit.path, visit.keep, recomputes);
        };
        if (recomputes || !visit.is_first_pass) return add_removable(pass, *visit.node, hook());
        ModulePath& path = visit.path ? *visit.path : *rest;
        if (!path.hooks[visit.keep].is_valid())
            path.hooks[visit.keep] = checked(call_python(carrier_of.ptr(), hook().ptr()));
        checked(PyObject_CallMethodOneArg(visit.node->object.ptr(), add_hooks.ptr(),
                                          path.hooks[visit.keep].ptr()));
    }

    void set_recomputing(bool begins) const {
        if (BackwardPass* pass = own_pass(tracker().serial))
            begins ? pass->begin_recompute() : pass->end_recompute();
    }
};

}  // namespace

void bind_backward_hooks(nb::module_& module) {
    nb::class_<HookedPass>(module, "HookedPass")
        .def("__enter__", &HookedPass::enter)
        .def("__exit__", &HookedPass::exit);
    nb::class_<BackwardHooks>(module, "BackwardHooks")
        .def(nb::init<nb::object, ModulePath*, nb::object, nb::object, nb::object>())
        .def("prepare", &BackwardHooks::prepare, nb::lock_self())
        .def("set_recomputing", &BackwardHooks::set_recomputing);
}

}  // namespace scopeline::detail
