// Owns the nodes of one thread. It only grows, so other threads can read it without a lock.
#pragma once

#include <vector>

#include "base/arena.hpp"
#include "profile/paths.hpp"
#include "recorder/hot_path.hpp"

namespace scopeline::detail {

class CallTree {
  public:
    CallTree(ChildTable& table, uint64_t thread);

    Node& root() { return *nodes_.front(); }
    const std::vector<Node*>& nodes() { return nodes_; }

    // Past a limit, this is the parent's overflow node.
    Node& child(Node& parent, const Name& name);
    Node& overflow(Node& parent);
    Node& task_floor(Node& parent);
    // Null past a limit.
    Node* link(Node& below, uint64_t id, TrailRef trail, Claim claim);
    void keep_trail(Node& node, TrailRef trail) {
        node.trail = trails_.emplace_back(std::move(trail)).get();
    }
    // The node here for the same path as one of another tree.
    Node& counterpart(const Node& other);
    bool has_room_for(const Name& name) const;
    // How many of its branches guards have claimed.
    size_t claims() const { return claims_; }

    void widen_histogram(Node& node, Ticks duration);

    // For any thread. A parent is older than its children.
    const Node* newest() const { return newest_.acquire(); }
    const Node& node_with(uint32_t index) const;

  private:
    Node& add(Node* parent, Node::Kind kind, const Name& name, const Trail* target = nullptr,
              Claim of_link = 0);
    void make_slot();
    Node& listed(Node& node);
    void rehash(size_t slots);

    ChildTable& table_;
    std::vector<Node*> slots_;
    std::vector<Node*> nodes_;
    std::vector<TrailRef> trails_;
    Relaxed<const Node*> newest_;
    Arena node_memory_, other_memory_;
    size_t paths_ = 0, claims_ = 0;
    size_t name_bytes_ = 0;
};

// For tables that are kept apart from the call trees.
uint32_t intern_path(Paths& paths, const Node& node);

}  // namespace scopeline::detail
