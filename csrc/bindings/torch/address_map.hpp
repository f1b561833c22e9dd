// A map from objects' addresses, in one block of memory. Between a model's kernels the caches go
// cold, and each pointer that std::unordered_map follows then costs more than a whole scope.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace scopeline::detail {

// A value that tests false counts as absent, so assigning one removes its key.
template <class Value>
class AddressMap {
  public:
    explicit AddressMap(size_t expected = 0) : slots_(slots_for(expected)) {}

    const Value& find(const void* key) const { return slots_[position_of(key)].value; }

    Value& operator[](const void* key) {
        if (2 * used_ >= slots_.size()) rebuild();
        Slot& slot = slots_[position_of(key)];
        used_ += !std::exchange(slot.key, key);
        return slot.value;
    }

  private:
    struct Slot {
        const void* key = nullptr;
        Value value{};
    };

    size_t position_of(const void* key) const {
        const size_t mask = slots_.size() - 1;
        size_t at = reinterpret_cast<uintptr_t>(key) * 0x9e3779b97f4a7c15 >> 32 & mask;
        while (slots_[at].key && slots_[at].key != key) at = (at + 1) & mask;
        return at;
    }

    void rebuild() {
        size_t present = 0;
        for (const Slot& slot : slots_) present += bool(slot.value);
        for (Slot& slot : std::exchange(slots_, std::vector<Slot>(slots_for(2 * present))))
            if (slot.value) slots_[position_of(slot.key)] = std::move(slot);
        used_ = present;
    }

    static size_t slots_for(size_t count) {
        size_t size = 16;
        while (size < 2 * count) size *= 2;
        return size;
    }

    std::vector<Slot> slots_;
    size_t used_ = 0;  // removed keys too
};

}  // namespace scopeline::detail
