// Reads autograd's nodes where they lie. Asking Python makes an object for each, which makes
// hooking a large graph over twice as slow.
//
// No header tells us the layout, so it is checked: a class of node is read in place only after one
// of its nodes has agreed with what Python says of it. Any other is read through Python.
#pragma once

#include "bindings/python/objects.hpp"
#include "bindings/torch/address_map.hpp"

namespace scopeline::detail {

// The first word of one of PyTorch's smart pointers, in an edge or a Python object. It lasts as
// long as the graph's roots.
using NodePointer = const char* const*;

// Either part may be missing. An input that needs no gradient has neither.
struct NodeLink {
    NodePointer pointer = nullptr;
    nb::object object{};

    const void* identity() const { return pointer ? *pointer : static_cast<void*>(object.ptr()); }
};

constexpr uint64_t leaf_number = UINT64_MAX;

struct GraphNode {
    uint64_t number;
    const void* kind;  // its class: for a Function written in Python, the Python type
    NodeLink link;

    bool is_leaf() const { return number == leaf_number; }
    bool is_a(nb::handle python_type) const { return kind == python_type.ptr(); }
};

class NodeReader {
  public:
    // Of torch::autograd::functionToPyObject, or 0, and of the smart pointer that it takes.
    NodeReader(uintptr_t wrap_address, size_t pointer_size, size_t number_offset);

    NodeLink link_to(nb::handle node) const;
    GraphNode read(NodeLink link);
    // Replaces what `inputs` holds.
    void list_inputs(const GraphNode& node, std::vector<NodeLink>& inputs) const;
    // Those under a root, newest first and without the leaves. Empty unless all can be read in
    // place and are numbered as one thread's are, which spares both a search and a sort.
    std::vector<GraphNode> list_by_number(const NodeLink& root) const;
    nb::object object_of(const NodeLink& link) const;
    // Null unless the node's class is known to have the layout.
    char* after_edges(const GraphNode& node) const;

  private:
    struct Edges {
        const char *begin, *end, *end_of_storage;
    };

    uint64_t number_in(NodePointer node) const;
    Edges edges_in(NodePointer node) const;
    bool is_known(NodePointer node) const;
    void check_layout(const GraphNode& node);

    PyObject* (*const wrap_)(NodePointer);
    const size_t pointer_size_, edge_size_, number_offset_, edges_offset_;
    PyObject* const number_name_ = interned("_sequence_nr");
    PyObject* const inputs_name_ = interned("next_functions");
    AddressMap<bool> known_kinds_{64};
    bool has_disagreed_ = false;
};

}  // namespace scopeline::detail
