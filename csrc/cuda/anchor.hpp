// Places events on the host's clock. CUDA gives only the distance between two events, so we record
// one of our own, on an idle stream, between two readings of the clock.
#pragma once

#include <chrono>

#include "cuda/context.hpp"

namespace scopeline::detail::cuda {

// Everything here is for the poller, with the context current.
class Anchor {
  public:
    explicit Anchor(Context& context) : context_(context) {}

    // For a complete event. Nothing if the GPU is too busy to take an anchor.
    std::optional<Position> position_of(EventHandle event);
    void begin_round();
    bool holds_anything() const { return stream_ || event_; }
    void release();

  private:
    using Clock = std::chrono::steady_clock;

    void renew();
    Result await(EventHandle event, Clock::duration limit, Ticks& before);
    std::optional<double> nanoseconds_to(EventHandle event);
    bool call(Result result);
    void destroy(EventHandle event);

    Context& context_;
    StreamHandle stream_ = nullptr;
    EventHandle event_ = nullptr;
    Ticks time_ = 0;
    Clock::time_point taken_{}, tried_{};
    bool is_fresh_ = false, may_renew_ = false;
};

// The driver's float is widened before any arithmetic.
Result elapsed_nanoseconds(EventHandle from, EventHandle to, double& nanoseconds);

}  // namespace scopeline::detail::cuda
