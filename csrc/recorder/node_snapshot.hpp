// Copies the statistics out of one node, while its thread goes on writing.
#pragma once

#include <optional>

#include "profile/distribution.hpp"
#include "recorder/node.hpp"

namespace scopeline::detail {

// In ticks, and exact, so that one snapshot can be subtracted from a later one.
struct NodeSnapshot {
    uint64_t calls = 0;
    uint64_t open = 0;
    Ticks total = 0;
    Ticks open_since = 0, open_until = 0;  // the call on the active stack, if there is one
    Ticks sum = 0;
    Wide squares = 0;
    Ticks min = UINT64_MAX;
    Ticks max = 0;
    Ticks first_end = 0;
    std::optional<Ticks> ended_elsewhere;  // one of the calls, which its thread has yet to hear of
    Histogram histogram;

    double squared_deviations() const;
    void include_in_extremes(Ticks duration);
    // All but the open calls and the extremes.
    void subtract(const NodeSnapshot& earlier);
};

class NodeCopy {
  public:
    explicit NodeCopy(const Node& node, bool with_histogram = true);

    // Whether a call could end next.
    bool is_busy() const { return start_ || parked_ || nested_ || suspended_; }
    bool is_running() const { return start_ || parked_; }
    // `time` must be no earlier than the node's last change, but for the entry of its open call.
    NodeSnapshot at(Ticks time) const;
    // A generator that outlives its thread is counted where it next runs.
    void forget_suspended() { suspended_ = 0; }

  private:
    void copy_counts(const Node& node);

    NodeSnapshot finished_;
    Ticks start_, adjustment_;
    uint64_t parked_, nested_, suspended_;
    uint32_t latest_bucket_;
    std::optional<Ticks> ended_elsewhere_at_;
};

}  // namespace scopeline::detail
