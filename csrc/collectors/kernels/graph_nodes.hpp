// The scopes that were open as each node of a CUDA graph was captured.
#pragma once

#include "recorder/node.hpp"

namespace scopeline::detail {

// `current` is the calling thread's innermost scope, or null.
void note_capture_start(const Node* current);
void note_captured_node(uint64_t id, const Node* current);
// Instantiating a graph gives its nodes new numbers.
void note_cloned_node(uint64_t id, uint64_t original);

// A path of the catalogue's, or `none` if no scope was open. Nothing if the node is not known.
// The caller holds the catalogue's lock.
std::optional<uint32_t> captured_path_of(uint64_t id);

}  // namespace scopeline::detail
