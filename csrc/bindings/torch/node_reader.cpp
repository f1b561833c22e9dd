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
        return {number_in(pointer), virtual_table_of(pointer), std::move(link)};

    link.object = object_of(link);
    const auto number =
        nb::cast<uint64_t>(checked(PyObject_CallMethodNoArgs(link.object.ptr(), number_name_)));
    const void* kind = pointer ? virtual_table_of(pointer) : Py_TYPE(link.object.ptr());
    GraphNode node{number, kind, std::move(link)};
    if (pointer && !has_disagreed_) check_layout(node);
    return node;
}

[[gnu::hot]] void NodeReader::list_inputs(const GraphNode& node,
                                          std::vector<NodeLink>& inputs) const {
    inputs.clear();
    if (!node.link.pointer || !is_known(node.link.pointer)) {
        const nb::object edges = nb::getattr(object_of(node.link), inputs_name_);
        for (nb::handle edge : nb::borrow<nb::tuple>(edges)) {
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

[[gnu::hot]] std::vector<GraphNode> NodeReader::list_by_number(const NodeLink& root) const {
    constexpr uint64_t widest_gap = 1 << 14;
    if (!root.pointer || !is_known(root.pointer)) return {};
    const uint64_t newest = number_in(root.pointer);
    if (newest == leaf_number) return {};
    std::vector<NodePointer> by_age(120);  // any more, and malloc takes its slow path
    by_age[0] = root.pointer;
    size_t count = 0;
    for (size_t age = 0; age < by_age.size(); ++age) {
        if (!by_age[age]) continue;
        ++count;
        const Edges edges = edges_in(by_age[age]);
        for (const char* edge = edges.begin; edge != edges.end; edge += edge_size_) {
            const auto input = reinterpret_cast<NodePointer>(edge);
            if (!*input) continue;
            if (!is_known(input)) return {};
            if (number_in(input) == leaf_number) continue;
            const uint64_t its_age = newest - number_in(input);
            if (its_age <= age || its_age > 4 * count + widest_gap) return {};
            if (its_age >= by_age.size()) by_age.resize(its_age + its_age / 2);
            if (by_age[its_age] && *by_age[its_age] != *input) return {};
            by_age[its_age] = input;
        }
    }
    std::vector<GraphNode> nodes;
    nodes.reserve(count);
    for (const NodePointer node : by_age)
        if (node) nodes.push_back({number_in(node), virtual_table_of(node), {node}});
    return nodes;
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
