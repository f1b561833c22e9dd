// A collector's values by thread and scope. It outlasts the call trees, and has a cap.
#pragma once

#include "base/limits.hpp"
#include "base/text.hpp"
#include "session/collector.hpp"

namespace scopeline::detail {

template <class Value>
class ScopeTable {
  public:
    struct Slot {
        uint64_t serial;  // of the thread
        uint32_t path;
        std::string category;
        Value value{};
    };

    Paths paths;
    std::vector<Slot> slots;

    // `key` is the node's. Returns `none` past the cap. Threads come and go without bound, so once
    // the table is half full, or the caller's values make it `crowded`, they share their slots.
    uint32_t slot_for(uint64_t serial, const Node& node, uint64_t key, bool crowded = false) {
        const uint32_t slot = slot_at(serial, node, key, crowded ? 0 : limits::finished_entries);
        if (slot != none || paths.size() >= limits::finished_paths) return slot;
        return slot_at(other_threads, node, intern_path(paths, node), 2 * limits::finished_entries);
    }

    // Gives a snapshot that has threads an entry for each slot, after `fill(entry, value)`.
    // Returns the number there of each path here.
    template <class Fill>
    std::vector<uint32_t> add_to(Snapshot& snapshot, Fill fill) const {
        Profile& profile = snapshot.profile;
        const std::vector<uint32_t> numbers = profile.paths.intern_all(paths);
        for (const Slot& slot : slots) {
            if (slot.serial == other_threads && snapshot.serials.back() != other_threads) {
                snapshot.serials.push_back(other_threads);
                profile.threads.push_back({other_threads_name, 0, false});
            }
            Entry entry{numbers[slot.path], thread_with(snapshot.serials, slot.serial), {}};
            if (!slot.category.empty()) entry.category = category_number(profile, slot.category);
            fill(entry, slot.value);
            profile.entries.push_back(std::move(entry));
        }
        return numbers;
    }

  private:
    uint32_t slot_at(uint64_t serial, const Node& node, uint64_t key, size_t limit) {
        if (const auto known = by_key_.find(key); known != by_key_.end()) return known->second;
        if (slots.size() >= limit) return none;
        slots.push_back({serial, intern_path(paths, node), as_text(node.category)});
        return by_key_[key] = uint32_t(slots.size() - 1);
    }

    std::unordered_map<uint64_t, uint32_t> by_key_;
};

}  // namespace scopeline::detail
