#include "bindings/torch/node_release.hpp"

#include <atomic>

namespace scopeline::detail {
namespace {

// One function frees PyTorch's native nodes of every type.
std::atomic<destructor> torch_release{nullptr};

// As CPython's trashcan, whose depth is more than a small stack holds in some versions.
struct NodeReleases {
    static constexpr unsigned deepest = 32;

    unsigned depth;
    std::vector<PyObject*>* put_off;  // until the outermost release is done

    [[gnu::noinline]] static NodeReleases& own() {
        thread_local NodeReleases releases{};
        return releases;
    }

    void release(PyObject* node) {
        ++depth;
        torch_release.load(std::memory_order_relaxed)(node);
        --depth;
    }

    void release_all(PyObject* node) {
        std::vector<PyObject*> waiting;
        put_off = &waiting;
        for (release(node); !waiting.empty(); release(node)) {
            node = waiting.back();
            waiting.pop_back();
        }
    }

    void release_later(PyObject* node) {
        if (PyObject_IS_GC(node)) PyObject_GC_UnTrack(node);
        try {
            put_off->push_back(node);
        } catch (const std::bad_alloc&) {
            // It leaks.
        }
    }
};

void release_node(PyObject* node) {
    NodeReleases& releases = NodeReleases::own();
    if (releases.depth == 0) return releases.release_all(node);
    if (releases.depth < NodeReleases::deepest) return releases.release(node);
    releases.release_later(node);
}

}  // namespace

void bound_release_depth(nb::handle node) {
    PyTypeObject* type = Py_TYPE(node.ptr());
    const destructor own = type->tp_dealloc;
    if (own == release_node || !is_native_node(node)) return;
    destructor known = nullptr;
    if (torch_release.compare_exchange_strong(known, own) || known == own)
        type->tp_dealloc = release_node;
}

}  // namespace scopeline::detail
