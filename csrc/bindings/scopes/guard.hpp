// The object that scope() and perf_guard() return: a context manager and a decorator.
//
// It is written by hand because a `with` statement is the product's hot path. Before Python 3.14
// the statement would allocate two bound methods; here, descriptors hand out ready-made ones.
#pragma once

#include "bindings/python/objects.hpp"
#include "bindings/scopes/site.hpp"

namespace scopeline::detail {

struct Guard {
    PyObject base;
    Site* site;
    PyObject* exit;
};

void bind_guard_type(nb::module_& module);
nb::object make_guard(PyObject* name, const SiteOptions& options);
Guard& as_guard(nb::handle object);

// Keeps a guard alive, and reaches its site without touching it.
struct HeldGuard {
    explicit HeldGuard(nb::handle guard) : object(nb::borrow(guard)), site(*as_guard(guard).site) {}

    bool try_enter(Owner owner) const {
        return (!is_phase || !phases_are_on_gpu) && is_plain && try_enter_as(id, owner);
    }
    bool try_exit(Owner owner) const { return try_exit_as(id, owner); }

    const nb::object object;
    Site& site;
    const uint64_t id = site.name.id;
    const bool is_phase = site.options.is_phase;
    const bool is_plain = site.options.device != Device::cuda && !site.options.parent &&
                          !site.options.starts_recording;
};

}  // namespace scopeline::detail
