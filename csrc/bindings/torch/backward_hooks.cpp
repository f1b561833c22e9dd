#include "bindings/torch/backward_hooks.hpp"

#include "bindings/torch/engine_call.hpp"

namespace scopeline::detail {
namespace {

struct BackwardHooks {
    nb::object tracker_object;
    ModulePath* rest;
    nb::object engine, recomputing_type;
    nb::object reader_object, node_hooks;  // both serve the whole process

    ModuleTracker& tracker() const { return *nb::inst_ptr<ModuleTracker>(tracker_object); }

    EngineCall prepare(nb::tuple arguments, nb::dict keywords, bool may_hook) const {
        EngineCall call(engine, std::move(arguments), std::move(keywords));
        if (!may_hook || call.roots.size() == 0 || current_interest() == Interest::off) return call;
        try {
            call.pass = hook(call);
        } catch (const nb::python_error& error) {
            // A root is no node, which the engine will say.
            if (!error.matches(PyExc_AttributeError)) throw;
        }
        return call;
    }

    // Null if no observed module made any of the graph.
    std::unique_ptr<HookedPass> hook(const EngineCall& call) const {
        const nb::ft_object_guard lock(reader_object);
        NodeReader& reader = *nb::inst_ptr<NodeReader>(reader_object);
        const std::vector<ThreadsNodes> groups = nodes_under(call.roots, reader, tracker());
        auto pass = std::make_unique<HookedPass>(tracker_object, *rest, call.creates_graph);
        for (const ThreadsNodes& group : groups) pass->forgotten_nodes += count_forgotten(group);
        const auto is_ours = [&](const ThreadsNodes& group) {
            return is_partly_modules(group, recomputing_type);
        };
        if (!pass->is_inner() && pass->forgotten_nodes == 0 &&
            std::none_of(groups.begin(), groups.end(), is_ours))
            return nullptr;
        if (scopeline_private_thread->counts_work)
            for (const ThreadsNodes& group : groups)
                pass->signature += signature_of(group, reader, pass->other_nodes);
        const bool is_partial = call.inputs.size() > 0 || groups.size() > 1;
        std::vector<Visit> visits;
        for (const ThreadsNodes& group : groups)
            plan_visits(group, is_partial, recomputing_type, visits);
        pass->hook(std::move(visits), node_hooks, reader);
        return pass;
    }

    void set_recomputing(bool begins) const {
        if (BackwardPass* pass = own_pass(tracker().serial))
            begins ? pass->begin_recompute() : pass->end_recompute();
    }
};

// Stands in for the engine's run_backward. Most passes need no Python of ours.
struct EngineEntry {
    nb::object backward_hooks;
    nb::list flags;  // each an attribute's owner, or its module's name, and the attribute's name
    nb::object run_in_python;  // if one is set

    bool needs_python() const {
        current_interest();  // brings the thread up to date
        if (runtime &&
            (scopeline_private_thread->counts_work || scopeline_private_thread->follows_tensors))
            return true;
        for (nb::handle flag : flags) {
            PyObject* owner = PyTuple_GET_ITEM(flag.ptr(), 0);
            if (PyUnicode_Check(owner)) owner = PyDict_GetItem(loaded_modules, owner);
            if (owner && is_true(nb::getattr(owner, PyTuple_GET_ITEM(flag.ptr(), 1), Py_True)))
                return true;
        }
        return false;
    }

    [[gnu::hot]] static PyObject* call(PyObject* self, PyObject* arguments, PyObject* keywords) {
        return translating_errors([&] {
            const EngineEntry& entry = *nb::inst_ptr<EngineEntry>(self);
            if (entry.needs_python())
                return nb::steal(call_python_with(entry.run_in_python.ptr(), arguments, keywords));
            return nb::inst_ptr<BackwardHooks>(entry.backward_hooks)
                ->prepare(nb::borrow<nb::tuple>(arguments),
                          keywords ? nb::borrow<nb::dict>(keywords) : nb::dict(), true)
                .run();
        });
    }
};

}  // namespace

[[gnu::hot]] void on_hook(HookId hook) noexcept {
    if (BackwardPass* pass = ModuleThread::own().place().interrupted())
        pass->plan->reach(hook, *pass);
}

void on_last_callbacks() noexcept {
    if (BackwardPass* pass = ModuleThread::own().place().interrupted())
        pass->plan->reach_end(*pass);
}

void bind_backward_hooks(nb::module_& module) {
    module.def("leave_modules", [] {
        if (BackwardPass* pass = ModuleThread::own().place().interrupted()) pass->leave_modules();
    });
    bind_node_hooks(module);
    bind_engine_call(module);
    static PyType_Slot entry_slots[] = {slot(Py_tp_call, EngineEntry::call), {}};
    nb::class_<EngineEntry>(module, "EngineEntry", nb::type_slots(entry_slots))
        .def(nb::init<nb::object, nb::list, nb::object>());
    nb::class_<BackwardHooks>(module, "BackwardHooks")
        .def(nb::init<nb::object, ModulePath*, nb::object, nb::object, nb::object, nb::object>())
        .def("prepare", &BackwardHooks::prepare)
        .def("set_recomputing", &BackwardHooks::set_recomputing);
}

}  // namespace scopeline::detail
