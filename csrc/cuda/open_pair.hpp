// The part of GPU timing that runs on a scope's own thread. It never waits for the GPU.
#pragma once

#include <utility>

#include "cuda/pair.hpp"

namespace scopeline::detail::cuda {

struct StreamChoice {
    void* handle = nullptr;
    int device = -1;  // as the framework names it, if one does
};

// A pair whose start has been recorded, or nothing.
class OpenPair {
  public:
    OpenPair() = default;
    OpenPair(OpenPair&& other) noexcept : pair_(std::exchange(other.pair_, nullptr)) {}
    OpenPair& operator=(OpenPair&&) = delete;
    // Calls no driver, so it is safe in any destructor.
    ~OpenPair();

    explicit operator bool() const { return pair_; }

    // Fixes the context and the stream. `thread` tells per-thread default streams apart.
    Skip begin(StreamChoice stream, uint64_t thread);
    // True if the two share a stream. The outer one's self time then leaves this one's out.
    bool nest_in(const OpenPair& outer);
    Skip end(Subject&& subject);

  private:
    Pair* pair_ = nullptr;
};

}  // namespace scopeline::detail::cuda
