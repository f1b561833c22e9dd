#include "bindings/torch/node_reader.hpp"

#include <cstring>
#include <mutex>

#include "bindings/torch/node_release.hpp"

namespace scopeline::detail {
namespace {

constexpr size_t word = sizeof(void*);

template <class T>
T field_at(const char* address) {
    T value;
    std::memcpy(&value, address, sizeof value);
    return value;
}

const void* virtual_table_of(NodePointer node) { return field_at<const void*>(*node); }

}  // namespace

// A node's number is followed by three words, a mutex and a vector of edges: a pointer and an
// index.
NodeReader::NodeReader(uintptr_t wrap_address, size_t pointer_size, size_t number_offset)
    : wrap_(reinterpret_cast<PyObject* (*)(NodePointer)>(wrap_address)),
      pointer_size_(pointer_size),
      edge_size_(pointer_size + word),
      number_offset_(number_offset),
      edges_offset_(number_offset_ + 4 * word + sizeof(std::mutex)) {}

NodeLink NodeReader::link_to(nb::handle node) const {
    if (node.is_none()) return {};
    const bool is_only_pointer =
        size_t(Py_TYPE(node.ptr())->tp_basicsize) == sizeof(PyObject) + pointer_size_;
    const bool is_native = wrap_ && is_only_pointer && is_native_node(node);
    return {is_native ? reinterpret_cast<NodePointer>(node.ptr() + 1) : nullptr, nb::borrow(node)};
}

[[gnu::hot]] GraphNode NodeReader::read(NodeLink link) {
    const NodePointer pointer = link.pointer;
    if (pointer && is_known(pointer))
        return {number_in(pointer), virtual_table_of(pointer), std::move(link), true};

    link.object = object_of(link);
    const auto number =
        nb::cast<uint64_t>(checked(PyObject_CallMethodNoArgs(link.object.ptr(), number_name_)));
    const void* kind = pointer ? virtual_table_of(pointer) : Py_TYPE(link.object.ptr());
    GraphNode node{number, kind, std::move(link), false};
    if (pointer && !has_disagreed_) check_layout(node);
    return node;
}

[[gnu::hot]] void NodeReader::list_inputs(const GraphNode& node,
                                          std::vector<NodeLink>& inputs) const {
    inputs.clear();
    if (!node.is_read_in_place) {
        for (nb::handle edge : nb::borrow<nb::tuple>(nb::getattr(node.link.object, inputs_name_))) {
            const NodeLink& input = inputs.emplace_back(link_to(PyTuple_GET_ITEM(edge.ptr(), 0)));
            if (input.object) bound_release_depth(input.object);
        }
        return;
    }
    const Edges edges = edges_in(node.link.pointer);
    for (const char* edge = edges.begin; edge != edges.end; edge += edge_size_) {
        const auto input = reinterpret_cast<NodePointer>(edge);
        inputs.push_back(!*input           ? NodeLink{}
                         : is_known(input) ? NodeLink{input}
                                           : link_to(object_of({input})));
    }
}

nb::object NodeReader::object_of(const NodeLink& link) const {
    nb::object object = link.object ? link.object : checked(wrap_(link.pointer));
    bound_release_depth(object);
    return object;
}

[[gnu::hot]] char* NodeReader::after_edges(const GraphNode& node) const {
    const NodePointer pointer = node.link.pointer;
    if (!pointer || !is_known(pointer)) return nullptr;
    return const_cast<char*>(*pointer) + edges_offset_ + sizeof(Edges);
}

uint64_t NodeReader::number_in(NodePointer node) const {
    return field_at<uint64_t>(*node + number_offset_);
}

NodeReader::Edges NodeReader::edges_in(NodePointer node) const {
    return field_at<Edges>(*node + edges_offset_);
}

bool NodeReader::is_known(NodePointer node) const {
    return !has_disagreed_ && known_kinds_.find(virtual_table_of(node));
}

// It follows no pointer of the node's before the number and the count of edges have agreed.
void NodeReader::check_layout(const GraphNode& node) {
    std::vector<NodeLink> inputs;
    list_inputs(node, inputs);
    const Edges edges = edges_in(node.link.pointer);
    bool agrees = number_in(node.link.pointer) == node.number &&
                  uintptr_t(edges.end) - uintptr_t(edges.begin) == inputs.size() * edge_size_;
    for (size_t at = 0; agrees && at < inputs.size(); ++at) {
        const auto* input = field_at<const char*>(edges.begin + at * edge_size_);
        agrees = inputs[at].pointer ? input == *inputs[at].pointer
                                    : bool(input) == inputs[at].object.is_valid();
    }
    if (!agrees) has_disagreed_ = true;
    if (agrees && (!inputs.empty() || node.is_leaf())) known_kinds_[node.kind] = true;
}

}  // namespace scopeline::detail
