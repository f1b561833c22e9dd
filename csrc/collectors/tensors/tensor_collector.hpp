// Every tensor's memory, from its allocation to its release. The allocator says when those happen,
// and the framework's integration says afterwards what a block turned out to be.
#pragma once

#include "collectors/samples/interpreter.hpp"
#include "collectors/tensors/device_ledger.hpp"

namespace scopeline::detail {

constexpr int host_device = -1;

struct TensorEvent {
    enum class Kind { allocation, release, failure };

    Kind kind;
    int device;
    uintptr_t address;
    int64_t bytes = 0;
    std::optional<int64_t> in_use{};  // if the allocator keeps count
    uint64_t next_node = 0;           // of the thread's autograd graph
};

struct TensorLabel {
    int device;
    uintptr_t address;
    int64_t bytes;
    // A parameter's is what mark_nodes() returned in its layer, or 0. An activation's is the number
    // of the node that saved it, and any other's is the address of its parameter.
    uint64_t owner;
    bool is_earlier;  // if its allocation was not seen, it came before the recording
};

// `interpreter` outlasts the process, and names the lines that make tensors.
void note_tensor(const TensorEvent& event, const Interpreter& interpreter) noexcept;

// The calling thread's latest autograd nodes are its current scope's. Returns that scope's key.
uint64_t mark_nodes(uint64_t next_node) noexcept;
// In place of that number, where PyTorch does not show what nodes save. Then no scope has a figure.
constexpr uint64_t unreadable_nodes = UINT64_MAX;

// Returns the positions of those whose allocation was not seen, and whose release may not be.
std::vector<size_t> label_tensors(TensorKind kind, const std::vector<TensorLabel>& labels) noexcept;
void release_tensor(uintptr_t address) noexcept;

// A backward pass has been through these nodes, which are in order.
void release_saved(const std::vector<uint64_t>& nodes) noexcept;

}  // namespace scopeline::detail
