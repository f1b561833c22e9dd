// Reads the finished pairs of one context. It touches events only: a user's stream may be gone.
#pragma once

#include <map>

#include "cuda/anchor.hpp"

namespace scopeline::detail::cuda {

class Resolver {
  public:
    explicit Resolver(Context& context) : context_(context), anchor_(context) {}

    // Pairs whose result, or lack of one, is now known. They go back through put_back().
    PairQueue poll();
    void put_back(PairQueue pairs);

    // The lowest sequence number still pending.
    uint64_t oldest_pending() const;

    // Gives the driver back all that we hold, but for pairs after that sequence number: those
    // belong to a recording that has begun meanwhile.
    void release(uint64_t last_unwanted);

  private:
    template <class Action>
    void with_context(Action action);
    bool resolve(Pair& pair);
    void destroy_unwanted();

    Context& context_;
    Anchor anchor_;
    PairQueue unwanted_;
    // Work completes in order only within a stream, so a stalled one holds up no other.
    std::map<StreamKey, PairQueue> queues_;
};

}  // namespace scopeline::detail::cuda
