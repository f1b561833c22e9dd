// Makes the autograd engine say when it reaches a node.
//
// A hook that is added through Python takes the GIL, and so waits for any other busy thread. Where
// it can, this puts a native one straight into the node's list instead. It learns where that list
// lies by watching PyTorch add the first hook.
#pragma once

#include <functional>

#include "bindings/torch/node_reader.hpp"

namespace scopeline::detail {

// Hooks hold nothing, so passes that share a node can share its hook. Each has its own plan.
using HookId = const void*;

// Both run in the engine, perhaps without the GIL.
void on_hook(HookId hook) noexcept;
void on_last_callbacks() noexcept;

class NodeHooks {
  public:
    // Of Engine::get_default_engine and Engine::queue_callback. Without them no hook is native.
    NodeHooks(uintptr_t engine_getter_address, uintptr_t queue_address, nb::object python_queue);

    // One of Python's adds its handle, by which the pass removes it. A native one stays.
    HookId hook(const GraphNode& node, const NodeReader& reader, nb::list& handles);
    // For a hook: on_last_callbacks() then comes before the callbacks that later nodes queue.
    void await_last_callbacks() const;

  private:
    using EngineGetter = void* (*)();
    using Queue = void (*)(void* engine, std::function<void()>);
    using HookList = std::vector<void*>;  // it owns them

    HookId native_hook_in(HookList& list);

    const EngineGetter get_engine_;
    const Queue queue_;
    const nb::object python_queue_;
    size_t list_offset_ = 0;  // until it is known
    struct HookBlock* block_ = nullptr;
    size_t unused_ = 0;  // of its hooks
};

void bind_node_hooks(nb::module_& module);

}  // namespace scopeline::detail
