// The nodes of an autograd graph, and the threads that made them.
#pragma once

#include "bindings/torch/module_tracker.hpp"

namespace scopeline::detail {

struct GraphNode {
    uint64_t number;
    nb::object object;
};

struct ThreadsNodes {
    std::shared_ptr<Trail> trail;
    std::vector<GraphNode> nodes;  // newest first
};

// Without the leaves: those run straight after the node that feeds them.
std::vector<ThreadsNodes> nodes_under(nb::list roots, ModuleTracker& tracker);

}  // namespace scopeline::detail
