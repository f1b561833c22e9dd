// PyTorch frees a graph in a loop, but only the nodes that nothing else holds. In 2.13 a node that
// Python has once seen is held by its Python object for good, so each is freed from inside the one
// after it, and a long chain of them overflows the stack.
#pragma once

#include "bindings/python/objects.hpp"

namespace scopeline::detail {

// The node of a Function written in Python is of a class, which has the trashcan.
inline bool is_native_node(nb::handle node) {
    return !PyType_HasFeature(Py_TYPE(node.ptr()), Py_TPFLAGS_BASETYPE);
}

// For each node that we look at. It changes the node's type for good: graphs outlive observations.
void bound_release_depth(nb::handle node);

}  // namespace scopeline::detail
