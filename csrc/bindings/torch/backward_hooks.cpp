#include "bindings/torch/backward_hooks.hpp"

#include "bindings/torch/autograd_graph.hpp"
#include "bindings/torch/hooked_pass.hpp"
#include "profile/lists.hpp"

namespace scopeline::detail {
namespace {

// It may outlive the tracker, on a graph that is kept.
struct NodeHook {
    uint64_t tracker;
    uint64_t mark;  // see OwnHooks
    ModulePath* path;
    uint32_t keep;
    bool recomputes;

    [[gnu::hot]] static PyObject* call(PyObject* self, PyObject*, PyObject*) {
        return translating_errors([&] {
            const NodeHook& hook = *nb::inst_ptr<NodeHook>(self);
            BackwardPass* pass = own_pass(hook.tracker);
            if (!pass || !pass->hooks.include(hook.mark)) return nb::none();
            pass->visit(hook.path, hook.keep);
            if (hook.recomputes) pass->recompute_in_node();
            return nb::none();
        });
    }
};

// Those outside any module do no harm.
bool may_meet_carried_hooks(const std::vector<Visit>& visits) {
    return any_in(visits, [](const Visit& visit) { return visit.path && !visit.is_first_pass; });
}

struct BackwardHooks {
    nb::object tracker_object;
    ModulePath* rest;
    nb::object carrier_of;  // a tensor whose only hook is the one given
    nb::object queue_callback;
    nb::object recomputing_type;
    NodeReader reader;
    nb::object opening_carrier{};

    ModuleTracker& tracker() const { return nb::cast<ModuleTracker&>(tracker_object); }

    // None if no observed module made any of the graph.
    nb::object prepare(nb::list roots, bool partial, bool keeps_graph, bool creates_graph) {
        if (current_interest() == Interest::off) return nb::none();
        const std::vector<ThreadsNodes> groups = nodes_under(roots, reader, tracker());
        auto pass = std::make_unique<HookedPass>(tracker_object, *rest, creates_graph);
        for (const ThreadsNodes& group : groups) pass->forgotten_nodes += count_forgotten(group);
        const auto is_ours = [&](const ThreadsNodes& group) {
            return is_partly_modules(group, recomputing_type);
        };
        if (!pass->is_inner() && pass->forgotten_nodes == 0 &&
            std::none_of(groups.begin(), groups.end(), is_ours))
            return nb::none();
        if (scopeline_private_thread->counts_work)
            for (const ThreadsNodes& group : groups)
                pass->signature += signature_of(group, reader, pass->other_nodes);
        const PassOptions options{partial || groups.size() > 1, keeps_graph, creates_graph};
        std::vector<std::vector<Visit>> plans;
        for (const auto& [trail, nodes] : groups)
            plans.push_back(plan_visits(*trail, nodes, options, recomputing_type));
        pass->hooks.has_carried = !keeps_graph && !any_in(plans, may_meet_carried_hooks);
        for (const std::vector<Visit>& visits : plans) {
            if (!pass->is_inner())
                attach(*pass, visits.front(), &opening_carrier,
                       [&](uint64_t) { return make_opening(); });
            for (const Visit& visit : visits) attach_visit(*pass, visit);
        }
        return nb::cast(pass.release(), nb::rv_policy::take_ownership);
    }

    // The engine's last callbacks, where DDP waits for its gradients, are no module's.
    nb::object make_opening() const {
        const nb::object closing =
            nb::cast(NodeHook{tracker().serial, OwnHooks::of_any_pass, nullptr, 0, false});
        return nb::cpp_function([queue = queue_callback, closing](nb::args) {
            checked(call_python(queue.ptr(), closing.ptr()));
        });
    }

    void attach_visit(HookedPass& pass, const Visit& visit) const {
        const bool recomputes = visit.node->is_a(recomputing_type);
        ModulePath& path = visit.path ? *visit.path : *rest;
        attach(pass, visit, recomputes ? nullptr : &path.hooks[visit.keep], [&](uint64_t mark) {
            return nb::cast(NodeHook{tracker().serial, mark, visit.path, visit.keep, recomputes});
        });
    }

    // A carrier's hook is ten times quicker to add, but stays as long as the node does.
    template <class MakeHook>
    void attach(HookedPass& pass, const Visit& visit, nb::object* carrier,
                MakeHook make_hook) const {
        const NodeLink& link = visit.node->link;
        if (!carrier || !visit.is_first_pass || !pass.hooks.has_carried)
            return pass.handles.append(
                checked(call_python(nb::getattr(reader.object_of(link), "register_prehook").ptr(),
                                    make_hook(pass.hooks.serial).ptr())));
        if (!carrier->is_valid())
            *carrier = checked(call_python(carrier_of.ptr(), make_hook(OwnHooks::carried).ptr()));
        reader.add_hooks(link, *carrier);
    }

    void set_recomputing(bool begins) const {
        if (BackwardPass* pass = own_pass(tracker().serial))
            begins ? pass->begin_recompute() : pass->end_recompute();
    }
};

}  // namespace

void bind_backward_hooks(nb::module_& module) {
    bind_stamp(module);
    module.def("leave_modules", [] {
        if (BackwardPass* pass = ModuleThread::own().place().interrupted()) pass->leave_modules();
    });
    static PyType_Slot hook_slots[] = {slot(Py_tp_call, NodeHook::call), {}};
    nb::class_<NodeHook>(module, "NodeHook", nb::type_slots(hook_slots));
    nb::class_<HookedPass>(module, "HookedPass")
        .def("__enter__", &HookedPass::enter)
        .def("__exit__", &HookedPass::exit)
        .def("stamp", &HookedPass::stamp)
        .def_ro("signature", &HookedPass::signature)
        .def_ro("other_nodes", &HookedPass::other_nodes);
    nb::class_<NodeReader>(module, "NodeReader").def(nb::init<uintptr_t, size_t, size_t>());
    nb::class_<BackwardHooks>(module, "BackwardHooks")
        .def(nb::init<nb::object, ModulePath*, nb::object, nb::object, nb::object, NodeReader>())
        .def("prepare", &BackwardHooks::prepare, nb::lock_self())
        .def("set_recomputing", &BackwardHooks::set_recomputing);
}

}  // namespace scopeline::detail
