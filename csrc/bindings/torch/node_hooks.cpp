#include "bindings/torch/node_hooks.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "bindings/python/gil.hpp"

namespace scopeline::detail {

struct AnyVector {
    const char *begin, *end, *end_of_storage;
};

struct HookBlock;

// Its virtual functions stand where those of torch::autograd::FunctionPreHook do, whose destructor
// takes two places.
struct NativeHook final {
    virtual void destroy() {}
    virtual void destroy_and_free();

    // The engine assigns the result to the argument, so the gradients need no copy.
    [[gnu::hot]] virtual AnyVector run(AnyVector& gradients) {
        on_hook(this);
        return std::exchange(gradients, {});
    }

    virtual void describe_to_compiler(void*) const {}

    HookBlock* block = nullptr;
};

// Made one by one, hooks would spend more time in malloc than in running.
struct HookBlock {
    static constexpr size_t size = 60;

    std::atomic<size_t> unfreed{size};
    NativeHook hooks[size];
};

[[gnu::hot]] void NativeHook::destroy_and_free() {
    if (--block->unfreed == 0) delete block;
}

namespace {

#if defined(__GLIBCXX__) && !defined(_GLIBCXX_DEBUG)
constexpr bool has_torchs_library = true;
#else
constexpr bool has_torchs_library = false;
#endif

bool is_native_hook(const void* hook) {
    static const NativeHook model;
    return std::memcmp(hook, static_cast<const void*>(&model), sizeof(void*)) == 0;
}

struct PythonHook {
    static PyObject* call(PyObject* self, PyObject*, PyObject*) {
        on_hook(self);
        Py_RETURN_NONE;
    }
};

// What follows a node's edges: its Python object, its metadata, and then lists of hooks.
using NodeTail = std::array<uintptr_t, 8>;

NodeTail tail_at(const char* address) {
    NodeTail tail;
    std::memcpy(tail.data(), address, sizeof tail);
    return tail;
}

// In bytes, if nothing has changed but that an empty vector has gained one pointer.
std::optional<size_t> place_of_new_list(const NodeTail& before, const NodeTail& after) {
    for (size_t at = 0; at + 3 <= before.size(); ++at) {
        if (before[at] || before[at + 1] || before[at + 2] || !after[at]) continue;
        NodeTail expected = before;
        expected[at] = after[at];
        expected[at + 1] = expected[at + 2] = after[at] + sizeof(void*);
        if (after == expected) return at * sizeof(uintptr_t);
    }
    return std::nullopt;
}

}  // namespace

NodeHooks::NodeHooks(uintptr_t engine_getter_address, uintptr_t queue_address,
                     nb::object python_queue)
    : get_engine_(reinterpret_cast<EngineGetter>(engine_getter_address)),
      queue_(has_torchs_library && get_engine_ ? reinterpret_cast<Queue>(queue_address) : nullptr),
      python_queue_(std::move(python_queue)) {}

[[gnu::hot]] HookId NodeHooks::hook(const GraphNode& node, const NodeReader& reader,
                                    nb::list& handles) {
    char* const tail = queue_ ? reader.after_edges(node) : nullptr;
    if (tail && list_offset_)
        return native_hook_in(*reinterpret_cast<HookList*>(tail + list_offset_));

    const nb::object add = nb::getattr(reader.object_of(node.link), "register_prehook");
    const nb::object hook = nb::cast(PythonHook{});
    const NodeTail before = tail ? tail_at(tail) : NodeTail{};
    handles.append(checked(call_python(add.ptr(), hook.ptr())));
    if (tail) list_offset_ = place_of_new_list(before, tail_at(tail)).value_or(0);
    return hook.ptr();
}

[[gnu::hot]] HookId NodeHooks::native_hook_in(HookList& list) {
    const auto earlier = std::find_if(list.begin(), list.end(), is_native_hook);
    if (earlier != list.end()) return *earlier;
    if (unused_ == 0) block_ = new HookBlock, unused_ = HookBlock::size;
    NativeHook& hook = block_->hooks[unused_ - 1];
    hook.block = block_;
    list.insert(list.begin(), &hook);
    --unused_;
    return &hook;
}

void NodeHooks::await_last_callbacks() const {
    if (queue_) return queue_(get_engine_(), on_last_callbacks);
    with_gil([&] {
        checked(call_python(python_queue_.ptr(), nb::cpp_function(on_last_callbacks).ptr()));
    });
}

void bind_node_hooks(nb::module_& module) {
    static PyType_Slot hook_slots[] = {slot(Py_tp_call, PythonHook::call), {}};
    nb::class_<PythonHook>(module, "PythonHook", nb::type_slots(hook_slots));
    nb::class_<NodeReader>(module, "NodeReader").def(nb::init<uintptr_t, size_t, size_t>());
    nb::class_<NodeHooks>(module, "NodeHooks").def(nb::init<uintptr_t, uintptr_t, nb::object>());
}

}  // namespace scopeline::detail
