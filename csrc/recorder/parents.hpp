// Paths that one thread offers to the others, for them to file work under.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <unordered_map>

#include "recorder/claims.hpp"

namespace scopeline::detail {

// All zeros is the root.
struct Parent {
    uint64_t recording = 0;
    uint64_t path = 0;  // a hash, the same on every thread
    uint64_t call = 0;  // the outermost call that it is part of, if any

    // Its lowest bit says so, which outlasts the guard and its recording.
    bool is_under_guard() const { return path & 1; }
    uint64_t link_id() const { return path ? path : 1; }
};

// A path apart from any call tree. Null is the root.
struct Trail : std::enable_shared_from_this<Trail> {
    std::shared_ptr<const Trail> above;
    std::string name;
    Parent key;
    Claim claim = 0;
    uint16_t depth = 0;
    bool is_automatic = false;
    bool is_top_guard = false;
};
using TrailRef = std::shared_ptr<const Trail>;

inline Parent key_of(const Trail* trail, uint64_t call) {
    return trail ? Parent{trail->key.recording, trail->key.path, call} : Parent{};
}
inline TrailRef held(const Trail* trail) { return trail ? trail->shared_from_this() : nullptr; }

// `step(so_far, name)` for each name, from the outermost.
template <class Value, class Step>
Value along(const Trail* trail, Value root, Step step) {
    return trail ? step(along(trail->above.get(), std::move(root), step), *trail) : root;
}

// Those of one recording. A trail lasts while a tree has it, and the latest outlast their threads.
class Trails {
  public:
    // The one that is known by that key, which is `trail` if there was none.
    TrailRef offer(TrailRef trail);
    TrailRef find(const Parent& parent) const;
    void clear() noexcept;

  private:
    std::unordered_map<uint64_t, std::weak_ptr<const Trail>> by_path_;
    std::deque<TrailRef> latest_;
    size_t sweep_at_ = 0;
};

}  // namespace scopeline::detail
