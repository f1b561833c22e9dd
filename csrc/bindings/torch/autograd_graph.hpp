// The nodes of an autograd graph, the threads that made them, and which of them to hook.
#pragma once

#include "bindings/torch/module_tracker.hpp"
#include "bindings/torch/node_reader.hpp"

namespace scopeline::detail {

struct ThreadsNodes {
    std::shared_ptr<ModuleTrail> trail;
    std::vector<GraphNode> nodes;  // newest first
};

// Without the leaves: those run straight after the node that feeds them.
std::vector<ThreadsNodes> nodes_under(nb::list roots, NodeReader& reader, ModuleTracker& tracker);

// What a pass does as the engine comes to a node.
struct Visit {
    const GraphNode* node;  // only while the pass is being prepared
    ModulePath* path;
    uint32_t keep;  // of the calls that are open, at most this many go on
    bool recomputes;
};

bool is_partly_modules(const ThreadsNodes& group, nb::handle recomputing_type);
size_t count_forgotten(const ThreadsNodes& group);

// Equal for groups that take the same work, as long as the nodes that no module made have the same
// shapes. Those are added to `others`.
uint64_t signature_of(const ThreadsNodes& group, const NodeReader& reader, nb::list others);

// The engine runs one thread's nodes from the newest to the oldest. So it is enough to hook the
// newest node of each stretch: all that follows belongs to that module, until the next hook.
// In a partial pass the engine may skip any node, or mix those of several threads.
void plan_visits(const ThreadsNodes& group, bool is_partial, nb::handle recomputing_type,
                 std::vector<Visit>& visits);

}  // namespace scopeline::detail
