// Where each task of a thread stands, for a reader on another thread.
//
// A thread learns that another task runs only at its next scope. Until then its current node is
// that of the last task, and the running one's is found here by its interpreter's context.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "recorder/node.hpp"

namespace scopeline::detail {

class ContextPlaces {
  public:
    // For the thread itself, before it leaves `current` for the stack of `next`.
    void follow(uintptr_t next, const Node* current) {
        const uintptr_t last = followed_;
        if (next == last) return;
        if (!owned_) slots_.release((owned_ = std::make_unique<Slots>()).get());
        Slot* chosen = nullptr;
        for (size_t probe = 0; probe < probes; ++probe) {
            Slot& slot = (*owned_)[position(last, probe)];
            if (slot.node && slot.context == last) {
                chosen = &slot;
                break;
            }
            if (!chosen && slot.is_spare()) chosen = &slot;
        }
        if (chosen) chosen->context = last, chosen->node.release(current);
        followed_ = next;
    }

    // `contexts` is the running one and those that it was entered from. Null outside any scope.
    const Node* scope_in(const std::vector<uintptr_t>& contexts, const Node* current) const {
        const Slots* slots = slots_.acquire();
        for (uintptr_t context : contexts) {
            if (context == followed_) break;
            for (size_t probe = 0; slots && probe < probes; ++probe) {
                const Slot& slot = (*slots)[position(context, probe)];
                const Node* node = slot.node.acquire();
                if (!node || slot.context != context) continue;
                // The address may have been that of a task that has ended.
                while (node && !is_open(*node)) node = node->parent;
                return node;
            }
        }
        while (current && current->kind == Node::Kind::floor) current = current->parent;
        return current;
    }

  private:
    static constexpr size_t size = 4096, probes = 4;

    static bool is_open(const Node& node) {
        return node.kind != Node::Kind::floor && (node.start != 0 || node.parked != 0);
    }
    static size_t position(uintptr_t context, size_t probe) {
        return (mixed(0, context) + probe) % size;
    }

    struct Slot {
        Relaxed<uintptr_t> context;
        Relaxed<const Node*> node;

        bool is_spare() const { return !node || !is_open(*node); }
    };
    using Slots = std::array<Slot, size>;

    Relaxed<uintptr_t> followed_;
    std::unique_ptr<Slots> owned_;
    Relaxed<const Slots*> slots_;
};

}  // namespace scopeline::detail
