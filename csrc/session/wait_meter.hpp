// How long the thread that ends steps waits for other ranks in each.
#pragma once

#include "recorder/thread_snapshot.hpp"

namespace scopeline::detail {

// It goes by the same rule as waiting_paths(). Each call is for the log's own thread.
class WaitMeter {
  public:
    // Since the last reading, or else the start of the window. Nothing if no scope there waits.
    std::optional<Ticks> read(const ThreadLog& log, const Window& window, Ticks time);
    // The waits among these spans, in order.
    std::vector<Ticks> waits_among(const std::vector<SpanCopy>& spans) const;

  private:
    struct Wait {
        const Node* node;
        Ticks total = 0;
    };

    void look_at_new_nodes(const ThreadLog& log);
    void add(const Node& node);

    uint64_t serial_ = 0;
    uint32_t known_nodes_ = 0;
    std::vector<Wait> waits_;
};

}  // namespace scopeline::detail
