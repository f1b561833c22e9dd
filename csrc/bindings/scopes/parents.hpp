// here() and ROOT, and what hands a function over to another thread.
#pragma once

#include "bindings/python/objects.hpp"
#include "recorder/parents.hpp"

namespace scopeline::detail {

void bind_parents(nb::module_& module);

inline PyTypeObject* parent_type;

// Null if it is no Parent.
inline const Parent* as_parent(PyObject* object) {
    return Py_IS_TYPE(object, parent_type) ? nb::inst_ptr<Parent>(object) : nullptr;
}

}  // namespace scopeline::detail
