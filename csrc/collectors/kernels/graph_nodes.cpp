#include "collectors/kernels/graph_nodes.hpp"

#include "collectors/kernels/catalogue.hpp"
#include "os/fork.hpp"

namespace scopeline::detail {
namespace {

// Under the catalogue's lock.
struct GraphNodes {
    std::vector<uint64_t> around_capture;  // the keys of the scopes in which the latest began
    // Records can come after their graph has gone, so nodes are forgotten for disuse alone.
    std::unordered_map<uint64_t, uint32_t> recent, older;

    void note(uint64_t id, uint32_t path) {
        if (recent.size() >= limits::graph_nodes / 2) older = std::exchange(recent, {});
        recent[id] = path;
    }
};

GraphNodes& graph_nodes() {
    static auto* const instance = new GraphNodes;
    return *instance;
}

SCOPELINE_AT_LOAD ResetAfterFork forget_graphs({[] { new (&graph_nodes()) GraphNodes; }});

uint32_t captured_path_at(const Node* node, KernelCatalogue& catalogue) {
    const std::vector<uint64_t>& around = graph_nodes().around_capture;
    if (!node || std::count(around.begin(), around.end(), node->key) > 0) return none;
    const uint32_t parent = captured_path_at(node->parent, catalogue);
    if (node->kind == Node::Kind::floor) return parent;
    const std::string name = as_text(node->name);
    if (const uint32_t known = catalogue.captured.find(parent, name); known != none) return known;
    if (catalogue.captured.size() >= limits::captured_paths) return parent;
    catalogue.captured_categories.resize(catalogue.captured.size() + 1);
    catalogue.captured_categories.back() = as_text(node->category);
    return catalogue.captured.intern(parent, name);
}

}  // namespace

void note_capture_start(const Node* current) {
    const std::lock_guard lock(kernel_catalogue().mutex);
    graph_nodes().around_capture.clear();
    for (; current; current = current->parent) graph_nodes().around_capture.push_back(current->key);
}

void note_captured_node(uint64_t id, const Node* current) {
    const std::lock_guard lock(kernel_catalogue().mutex);
    graph_nodes().note(id, captured_path_at(current, kernel_catalogue()));
}

void note_cloned_node(uint64_t id, uint64_t original) {
    const std::lock_guard lock(kernel_catalogue().mutex);
    if (const auto path = captured_path_of(original)) graph_nodes().note(id, *path);
}

std::optional<uint32_t> captured_path_of(uint64_t id) {
    GraphNodes& nodes = graph_nodes();
    if (const auto found = nodes.recent.find(id); found != nodes.recent.end()) return found->second;
    const auto found = nodes.older.find(id);
    if (found == nodes.older.end()) return std::nullopt;
    const uint32_t path = found->second;
    nodes.note(id, path);
    return path;
}

}  // namespace scopeline::detail
