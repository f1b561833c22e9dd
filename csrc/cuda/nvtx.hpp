// Forwards scopes to a tool such as Nsight, as ranges in the NVTX domain "scopeline".
// It speaks NVTX's injection protocol itself, so that building needs no toolkit.
#pragma once

#include <cstdint>
#include <string_view>
#include <thread>
#include <utility>

namespace scopeline::detail::nvtx {

using Label = const struct LabelTag*;

// Loads the tool that NVTX_INJECTION64_PATH names, the first time.
bool tool_is_attached();
Label register_label(std::string_view name);

class Range {
  public:
    Range() = default;
    Range(Range&& other) noexcept
        : kind_(std::exchange(other.kind_, Kind::idle)), id_(other.id_), thread_(other.thread_) {}
    Range& operator=(Range&&) = delete;
    ~Range();

    // Those of tasks overlap, and so cannot go on the thread's stack of ranges.
    void begin(Label label, bool may_overlap);

  private:
    enum class Kind { idle, pushed, started };

    Kind kind_ = Kind::idle;
    uint64_t id_ = 0;
    std::thread::id thread_;
};

}  // namespace scopeline::detail::nvtx
