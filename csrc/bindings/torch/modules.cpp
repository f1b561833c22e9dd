// Module.__call__ looks at `self._compiled_call_impl`, and calls it unless it is None. A descriptor
// of that name on the class hands out a ModuleCall for each observed module. So nothing is added to
// a module, no hook turns a fused path off, and torch.compile goes straight to forward() as usual.
#include "bindings/torch/modules.hpp"

#include "bindings/scopes/timed_call.hpp"
#include "bindings/torch/backward_pass.hpp"

namespace scopeline::detail {

// Each module that has been met has one. Only those that are timed are ever called.
struct ModuleCall {
    static constexpr size_t most_routes = 16;

    struct Route {
        uint64_t caller;
        ModulePath *from, *to;  // `to` is null if it is not timed
    };

    ModuleCall(nb::object tracker_, nb::object weak_module, nb::object python_side)
        : tracker_object(std::move(tracker_)),
          tracker(nb::cast<ModuleTracker&>(tracker_object)),
          module(std::move(weak_module)),
          observed(std::move(python_side)) {}

    std::atomic<uint64_t> serial = ++ModuleTracker::last_serial;
    const nb::object tracker_object;
    ModuleTracker& tracker;
    const nb::object module;
    const nb::object observed;
    bool timed = false, backward = false, ops = false;
    ModulePath* latest = nullptr;  // outside any backward pass
    std::vector<Route> routes;

    // Its names have changed, and with them its callees', whose routes have its serial.
    void reset(bool is_timed, bool times_backward, bool times_operators) {
        const nb::ft_lock_guard lock(tracker.mutex);
        timed = is_timed, backward = times_backward, ops = times_operators;
        serial = ++ModuleTracker::last_serial;
        routes.clear();
    }

    // Null if it is not timed. A new caller may mean that the model has changed.
    ModulePath* path_under(const ModuleCall* caller, ModulePath* from) {
        const uint64_t key = caller ? caller->serial.load(std::memory_order_relaxed) : 0;
        {
            const nb::ft_lock_guard lock(tracker.mutex);
            for (const Route& route : routes)
                if (route.from == from && route.caller == key) return route.to;
        }
        return add_route(caller, {key, from, nullptr});
    }

    [[gnu::noinline]] ModulePath* add_route(const ModuleCall* caller, Route route) {
        PyObject* calling = caller ? caller->observed.ptr() : Py_None;
        checked(call_python(tracker.meet.ptr(), referent_of(module).ptr(), calling));
        const uint64_t asked = serial;
        if (timed)
            route.to = nb::cast<ModulePath*>(
                checked(call_python(nb::getattr(observed, "path_under").ptr(), calling,
                                    route.from ? route.from->state.ptr() : Py_None)));
        const nb::ft_lock_guard lock(tracker.mutex);
        if (routes.size() == most_routes) routes.clear();
        if (asked == serial) routes.push_back(route);
        return route.to;
    }

    // A module that runs again keeps the path of its forward call. If it has several, that is the
    // one whose caller is nearest to the module that the backward pass is in.
    ModulePath* path_recomputed_for(const ModulePath* open) {
        {
            const nb::ft_lock_guard lock(tracker.mutex);
            for (; open; open = open->parent)
                for (const Route& route : routes)
                    if (route.from == open || route.to == open) return route.to;
        }
        return latest ? latest : path_under(nullptr, nullptr);
    }
};

namespace {

PyObject *compiled_name, *uncompiled_name, *run_name, *getter_name, *usual_getter;

nb::dict attributes_of(PyObject* module) {
    return nb::steal<nb::dict>(checked(PyObject_GenericGetDict(module, nullptr)).release());
}

// What module.compile() has set, or None.
nb::object compiled_call_of(PyObject* module) {
    PyObject* compiled = PyDict_GetItem(attributes_of(module).ptr(), compiled_name);
    return nb::borrow(compiled ? compiled : Py_None);
}

// What Module.__call__ would call without us. Asking a class that has __getattr__ for its method
// costs as much as the scope does.
nb::object own_call_of(PyObject* module) {
    const nb::dict attributes = attributes_of(module);
    PyObject* compiled = PyDict_GetItem(attributes.ptr(), compiled_name);
    if (compiled && compiled != Py_None) return nb::borrow(compiled);
    PyObject* method = class_attribute(module, uncompiled_name);
    const bool is_usual = method && PyFunction_Check(method) &&
                          class_attribute(module, getter_name) == usual_getter &&
                          !PyDict_GetItem(attributes.ptr(), uncompiled_name);
    return is_usual ? checked(PyMethod_New(method, module)) : nb::getattr(module, uncompiled_name);
}

struct Invocation {
    PyObject *module, *function, *arguments, *keywords;
};

nb::object run_in_scope(const ModuleCall& call, const HeldGuard& guard, bool in_python,
                        const Invocation& what) {
    if (!in_python)
        return nb::steal(call_in_scope(guard, what.function, what.arguments, what.keywords));
    return nb::steal(call_python(nb::getattr(call.observed, run_name).ptr(), guard.object.ptr(),
                                 call.ops ? Py_True : Py_False, what.module, what.function,
                                 what.arguments, what.keywords ? what.keywords : nb::dict().ptr()));
}

[[gnu::hot]] nb::object run_observed(ModuleCall& call, Interest interest, const Invocation& what) {
    ModuleTracker& tracker = call.tracker;
    ModuleThread& thread = ModuleThread::of(tracker);
    const ModulePlace outer = thread.place();
    BackwardPass* interrupted = outer.interrupted();
    const bool in_python = interest == Interest::described ||
                           scopeline_private_thread->counts_work ||
                           (call.ops && !(outer.call && outer.call->ops));
    ModulePath* found = interrupted ? call.path_recomputed_for(interrupted->open_path())
                                    : call.path_under(outer.call, outer.path);
    if (!found) return nb::steal(call_python_with(what.function, what.arguments, what.keywords));
    ModulePath& path = *found;
    if (!outer.pass) call.latest = &path;
    if (interrupted) interrupted->begin_recompute();

    const bool notes = call.backward;
    const uint64_t first_node = notes ? tracker.note(thread, &path) : outer.first_node;
    nb::object result;
    {
        const EnteredPlace place(
            thread, {&call, &path, notes ? &path : outer.noted, outer.pass, first_node});
        result = run_in_scope(call, interrupted ? path.recompute : path.forward, in_python, what);
    }
    if (thread.tracker != tracker.serial) return result;
    const ModulePlace after = thread.place();
    if (after.interrupted() != interrupted) interrupted = nullptr;
    const uint64_t end_node =
        notes ? tracker.note(thread, interrupted ? interrupted->open_path() : after.noted) : 0;
    if (interrupted) {
        const nb::error_scope pending;
        interrupted->end_recompute();
    }
    if (end_node > first_node && after.needs_stamp(end_node) && result.is_valid() && thread.trail)
        tracker.stamper.stamp(result, thread.trail, {first_node, end_node});
    return result;
}

[[gnu::noinline]] nb::object run_outermost(ModuleCall& call, Interest interest,
                                           const Invocation& what) {
    nb::object announce;
    {
        const nb::ft_lock_guard lock(call.tracker.mutex);
        announce = call.tracker.announce;
    }
    if (!announce.is_valid()) return run_observed(call, interest, what);
    const nb::object finish =
        checked(call_python(announce.ptr(), call.observed.ptr(), what.module, what.arguments,
                            what.keywords ? what.keywords : Py_None));
    if (finish.is_none()) return run_observed(call, interest, what);
    nb::object result =
        nb::steal(translating_errors([&] { return run_observed(call, interest, what); }));
    if (result.is_valid()) return checked(call_python(finish.ptr(), Py_True)), result;
    const nb::error_scope pending;
    Py_XDECREF(call_python(finish.ptr(), Py_False));
    return result;
}

[[gnu::hot]] PyObject* call_module(PyObject* self, PyObject* arguments, PyObject* keywords) {
    return translating_errors([&] {
        ModuleCall& call = *nb::inst_ptr<ModuleCall>(self);
        const nb::object module = referent_of(call.module);
        const nb::object function = own_call_of(module.ptr());
        const Interest interest = current_interest();
        if (interest == Interest::off)
            return nb::steal(call_python_with(function.ptr(), arguments, keywords));
        const Invocation what{module.ptr(), function.ptr(), arguments, keywords};
        return ModuleThread::of(call.tracker).places.empty() ? run_outermost(call, interest, what)
                                                             : run_observed(call, interest, what);
    });
}

struct CallSlot {
    nb::object tracker;
};

nb::object known_call(ModuleTracker& tracker, PyObject* module) {
    const nb::ft_lock_guard lock(tracker.mutex);
    return tracker.calls.find(module);
}

bool is_timed(nb::handle call) { return call.is_valid() && nb::inst_ptr<ModuleCall>(call)->timed; }

// For a module that is not timed. It may have been put into an observed model.
nb::object call_after_meeting(ModuleTracker& tracker, PyObject* module, nb::object call) {
    const ModulePlace place = ModuleThread::of(tracker).place();
    if (call.is_valid()) {
        nb::inst_ptr<ModuleCall>(call)->path_under(place.call, place.path);
        return call;
    }
    checked(
        call_python(tracker.meet.ptr(), module, place.call ? place.call->observed.ptr() : Py_None));
    return known_call(tracker, module);
}

[[gnu::hot]] PyObject* get_call(PyObject* self, PyObject* module, PyObject*) {
    if (!module || module == Py_None) Py_RETURN_NONE;
    return translating_errors([&] {
        ModuleTracker& tracker =
            *nb::inst_ptr<ModuleTracker>(nb::inst_ptr<CallSlot>(self)->tracker);
        nb::object call = known_call(tracker, module);
        if (is_timed(call)) return call;
        if (current_interest() != Interest::off) call = call_after_meeting(tracker, module, call);
        return is_timed(call) ? call : compiled_call_of(module);
    });
}

int set_call(PyObject*, PyObject* module, PyObject* value) {
    const nb::object attributes = nb::steal(PyObject_GenericGetDict(module, nullptr));
    if (!attributes.is_valid()) return -1;
    return PyDict_SetItem(attributes.ptr(), compiled_name, value ? value : Py_None);
}

void bind_tracker(nb::module_& module) {
    nb::class_<ModulePath>(module, "ModulePath");
    nb::class_<ModuleTracker>(module, "ModuleTracker")
        .def(nb::init<uintptr_t, Stamper, nb::object>())
        .def(
            "add_path",
            [](ModuleTracker& self, ModulePath* parent, nb::object forward, nb::object backward,
               nb::object recompute, nb::object state) {
                const nb::ft_lock_guard lock(self.mutex);
                const uint32_t depth = depth_of(parent) + 1;
                self.paths.push_back({parent, depth, HeldGuard(forward), HeldGuard(backward),
                                      HeldGuard(recompute), state});
                return &self.paths.back();
            },
            nb::rv_policy::reference, nb::arg().none(), nb::arg(), nb::arg(), nb::arg(),
            nb::arg().none())
        .def(
            "announce_to",
            [](ModuleTracker& self, nb::object announce) {
                if (announce.is_none()) announce.reset();
                const nb::ft_lock_guard lock(self.mutex);
                std::swap(self.announce, announce);
            },
            nb::arg().none())
        .def("sign",
             [](ModuleTracker& self, int64_t signature) {
                 if (const auto& trail = ModuleThread::of(self).trail)
                     trail->sign(self.next_node(), uint64_t(signature));
             })
        // By id(), since a module that has gone is dropped too.
        .def(
            "set_call",
            [](ModuleTracker& self, uintptr_t address, nb::object call) {
                if (call.is_none()) call.reset();
                const nb::ft_lock_guard lock(self.mutex);
                std::swap(self.calls[reinterpret_cast<PyObject*>(address)], call);
            },
            nb::arg(), nb::arg().none());
}

std::vector<NodeRange> nodes_of_open_calls(const ModuleThread& thread) {
    std::vector<NodeRange> ranges;
    for (const ModulePlace& place : thread.places) {
        if (place.pass)
            ranges.push_back({place.first_node, UINT64_MAX});
        else if (place.noted)
            ranges.push_back({place.first_node, place.first_node + place.nodes_of_long_call});
    }
    return ranges;
}

}  // namespace

void bind_modules(nb::module_& module) {
    compiled_name = interned("_compiled_call_impl");
    uncompiled_name = interned("_call_impl");
    run_name = interned("run");
    getter_name = interned("__getattribute__");
    usual_getter =
        checked(PyObject_GetAttr(reinterpret_cast<PyObject*>(&PyBaseObject_Type), getter_name))
            .release()
            .ptr();
    bind_stamps(module);
    bind_tracker(module);

    static PyType_Slot call_slots[] = {slot(Py_tp_call, call_module), {}};
    nb::class_<ModuleCall>(module, "ModuleCall", nb::type_slots(call_slots))
        .def(nb::init<nb::object, nb::object, nb::object>())
        .def("reset", &ModuleCall::reset);

    static PyType_Slot descriptor_slots[] = {
        slot(Py_tp_descr_get, get_call), slot(Py_tp_descr_set, set_call), {}};
    nb::class_<CallSlot>(module, "CallSlot", nb::type_slots(descriptor_slots))
        .def(nb::init<nb::object>())
        // torch.compile traces the class's __get__, which attribute access itself never looks up.
        .def_static("show_to_tracers", [](nb::handle getter) {
            auto* type = reinterpret_cast<PyTypeObject*>(nb::type<CallSlot>().ptr());
            nb::borrow<nb::dict>(type->tp_dict)["__get__"] = getter;
            PyType_Modified(type);
        });
}

[[gnu::hot]] uint64_t ModuleTracker::note(ModuleThread& thread, ModulePath* path) {
    const uint64_t number = next_node();
    try {
        if (!thread.trail) thread.trail = std::make_shared<ModuleTrail>(token);
        // On the way in only: a call that has just ended has no stamp yet.
        if (path && thread.trail->is_full() && path != thread.place().noted)
            thread.trail->forget_unneeded(nodes_of_open_calls(thread));
        thread.trail->note(number, path);
    } catch (const std::bad_alloc&) {
        // These nodes go to the module before.
    }
    return number;
}

}  // namespace scopeline::detail
