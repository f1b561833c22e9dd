#include "recorder/call_tree.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace scopeline::detail {
namespace {

// Sparse, because a second probe costs a mispredicted branch.
constexpr size_t slots_per_path = 8;
constexpr size_t first_slots = 256;
constexpr size_t most_slots = 1 << 19;

uint64_t node_id_of(const Name& name) { return name.guard ? mixed(name.id, name.guard) : name.id; }

void place_among_calls(Node& node) {
    const Node* parent = node.parent;
    if (node.is_link)
        node.is_top = !node.trail || node.trail->is_top_guard;
    else if (node.kind == Node::Kind::floor)
        node.is_top = !parent || parent->is_top || parent->is_top_guard();
    else if (!parent->is_top)
        node.outermost = parent->outermost;
    else if (node.kind == Node::Kind::scope && !node.is_guard && !node.is_automatic())
        node.outermost = &node;
}

}  // namespace

CallTree::CallTree(ChildTable& table, uint64_t thread) : table_(table) {
    rehash(first_slots);
    add(nullptr, Node::Kind::floor, {}).key = mixed(0, thread);
}

Node& CallTree::child(Node& parent, const Name& name) {
    if (Node* known = table_.find(&parent, node_id_of(name))) return *known;
    if (parent.depth >= limits::depth || !has_room_for(name)) return overflow(parent);

    make_slot();
    const auto copy_of = [&](std::string_view text) {
        char* copy = other_memory_.make<char>(text.size());
        return std::string_view(copy, text.copy(copy, text.size()));
    };
    Node& node =
        add(&parent, Node::Kind::scope,
            {name.id, copy_of(name.text), name.language, copy_of(name.category), name.guard});
    name_bytes_ += name.text.size() + name.category.size();
    return listed(node);
}

Node* CallTree::link(Node& below, uint64_t id, TrailRef trail, Claim claim) {
    if (Node* known = table_.find(&below, id)) return known;
    const Name name{id, trail ? trail->name : std::string_view(), Language::native};
    if (!has_room_for(name)) return nullptr;
    make_slot();
    const Trail* target = trails_.emplace_back(std::move(trail)).get();
    Node& node = add(&below, Node::Kind::floor, {id, {}, Language::native}, target, claim);
    name_bytes_ += name.text.size();
    return &listed(node);
}

void CallTree::make_slot() {
    if (paths_ * slots_per_path >= slots_.size() && slots_.size() < most_slots)
        rehash(2 * slots_.size());
}

Node& CallTree::listed(Node& node) {
    node.next_in_slot = std::exchange(table_.slot(node.parent, node.id), &node);
    ++paths_;
    return node;
}

Node& CallTree::overflow(Node& parent) {
    if (!parent.overflow)
        parent.overflow = &add(&parent, Node::Kind::overflow, {0, overflow_name, parent.language});
    return *parent.overflow;
}

Node& CallTree::task_floor(Node& parent) {
    if (parent.parent && parent.kind != Node::Kind::scope && !parent.is_link)
        return task_floor(*parent.parent);
    if (!parent.task_floor) parent.task_floor = &add(&parent, Node::Kind::floor, {});
    return *parent.task_floor;
}

void CallTree::widen_histogram(Node& node, Ticks duration) {
    const uint32_t bucket = bucket_of(int64_t(duration));
    const Buckets* old = node.buckets;
    if (old && bucket - old->first < old->count) return;

    // At least doubling keeps the abandoned copies smaller than the one in use.
    const uint32_t margin = old ? old->count : 4;
    uint32_t first = bucket - std::min(bucket, margin);
    uint32_t end = std::min(bucket + margin, bucket_limit);
    if (old && bucket < old->first) end = old->first + old->count;
    if (old && bucket >= old->first) first = old->first;

    Buckets* wider = other_memory_.make<Buckets>();
    *wider = {first, end - first, other_memory_.make<Relaxed<uint64_t>>(end - first)};
    for (uint32_t at = 0; old && at < old->count; ++at)
        wider->calls[old->first - first + at] = uint64_t{old->calls[at]};
    node.buckets.release(wider);
    node.bucket_zero =
        reinterpret_cast<uintptr_t>(wider->calls) - (first + bucket_bias) * sizeof(uint64_t);
}

Node& CallTree::counterpart(const Node& other) {
    if (!other.parent) return root();
    Node& parent = counterpart(*other.parent);
    if (other.is_link)
        if (Node* node = link(parent, other.id, held(other.trail), other.claim)) return *node;
    Node& node = other.kind == Node::Kind::floor      ? task_floor(parent)
                 : other.kind == Node::Kind::overflow ? overflow(parent)
                                                      : child(parent, other.as_name());
    if (other.trail && !other.is_link && !node.trail && node.kind == Node::Kind::scope)
        keep_trail(node, held(other.trail));
    node.device = other.device;
    node.has_given_stream = other.has_given_stream;
    return node;
}

bool CallTree::has_room_for(const Name& name) const {
    return paths_ < limits::paths &&
           name.text.size() + name.category.size() <= limits::name_bytes - name_bytes_;
}

Node& CallTree::add(Node* parent, Node::Kind kind, const Name& name, const Trail* target,
                    Claim of_link) {
    Node& node = *nodes_.emplace_back(node_memory_.make<Node>());
    node.id = node_id_of(name);
    node.name_id = name.id;
    node.parent = parent;
    node.index = uint32_t(nodes_.size() - 1);
    node.kind = kind;
    node.key = parent ? mixed(parent->key, name.id + uint64_t(kind)) : 0;
    node.language = name.language;
    node.depth = uint16_t(parent ? parent->depth + (kind != Node::Kind::floor) : 0);
    node.is_link = kind == Node::Kind::floor && name.id != 0;
    node.trail = target;
    if (target) node.depth = std::max(node.depth, target->depth);
    node.name = name.text;
    node.category = name.category;
    node.is_guard = name.guard != 0;
    node.claim = node.is_guard  ? claim_on_scopes(name.guard)
                 : node.is_link ? of_link
                 : parent       ? parent->claim
                                : 0;
    claims_ += parent && node.claim != parent->claim;
    place_among_calls(node);
    node.older = newest_;
    node.much_older = nodes_[node.index & (node.index - 1)];
    newest_.release(&node);
    return node;
}

void CallTree::rehash(size_t slots) {
    slots_ = std::vector<Node*>(slots);
    table_ = {slots_.data(), slots - 1};
    for (Node* node : nodes_)
        if (node->kind == Node::Kind::scope || node->is_link)
            node->next_in_slot = std::exchange(table_.slot(node->parent, node->id), node);
}

const Node& CallTree::node_with(uint32_t index) const {
    const Node* node = newest();
    while (node->index > index)
        node = (node->index & (node->index - 1)) >= index ? node->much_older : node->older;
    return *node;
}

uint32_t intern_path(Paths& paths, const Node& node) {
    return along(node, none, [&](uint32_t above, std::string_view name) {
        return paths.intern(above, as_text(name));
    });
}

}  // namespace scopeline::detail
