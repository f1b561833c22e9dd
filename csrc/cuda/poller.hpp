// The thread that resolves pairs. It starts with the first pair, and ends with the last recording,
// leaving no event or stream behind.
#pragma once

#include <chrono>

#include "cuda/pair.hpp"

namespace scopeline::detail::cuda {

class Sink {
  public:
    // On the poller's thread. Every pair in the list had ended on the GPU by `seen`.
    virtual void deliver(const Pair* first, Ticks seen) = 0;
    virtual bool awaits_pairs() const = 0;

  protected:
    ~Sink() = default;
};

void keep_polling();
bool is_polling();
// Whether the latest round found a pair that the GPU had yet to finish.
bool has_work_pending();

void subscribe(std::shared_ptr<Sink> sink);
// Waits, up to the time limit, until the sink has had all its pairs.
void unsubscribe(const Sink& sink);

// Waits for the poller, but not for the GPU.
void deliver_what_has_ended();

// Before the driver is torn down. From then on nothing calls it.
void shut_down();

std::chrono::milliseconds longest_wait();
// For tests.
void set_time_limit(std::chrono::milliseconds limit);

}  // namespace scopeline::detail::cuda
