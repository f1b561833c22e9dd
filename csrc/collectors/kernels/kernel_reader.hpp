// Turns CUPTI's records into kernels that know their scopes, and have their times on our clock.
#pragma once

#include "collectors/kernels/catalogue.hpp"
#include "collectors/kernels/launches.hpp"
#include "cuda/activity.hpp"

namespace scopeline::detail {

// Its numbers are the catalogue's.
struct TimedKernel {
    uint32_t place, captured, name, stream;
    Ticks launched;  // or else when it was read
    Ticks anchor;
    int64_t start;  // in nanoseconds from the anchor
    int64_t duration;
    bool is_launch_known, is_capture_unknown;
};

struct KernelBatch {
    std::vector<TimedKernel> kernels;
    std::vector<BlockingCall> blocking_calls;
    uint64_t lost = 0;
};

// For one thread. The first two return why kernels cannot be timed, or else an empty text.
class KernelReader {
  public:
    using Take = std::function<void(const KernelBatch&)>;

    std::string attach();
    std::string read(const Take& take);
    // With all that CUPTI still holds.
    void detach(const Take& take);

  private:
    struct Reading {
        Ticks ticks;
        int64_t theirs, before, after;  // the last two on the monotonic clock
    };

    static Reading read_clocks();
    static bool keep_pace(const Reading& earlier, const Reading& later);
    void convert(const std::vector<cupti::Activity>& activities, KernelBatch& batch);

    KernelNumbers numbers_;
    Reading anchor_{};
    Ticks jumped_ = 0;  // when CUPTI's clock was last seen to have been set
    uint64_t invalid_in_a_row_ = 0;
};

}  // namespace scopeline::detail
