// The thread that makes all our calls of CUPTI. It holds the subscription from when the driver is
// ready until the last recording with kernels=True has ended.
#pragma once

#include "collectors/kernels/kernel_reader.hpp"

namespace scopeline::detail {

class KernelSink {
  public:
    // All on the feed's thread. After a failure, nothing more comes.
    virtual void note_attached() = 0;
    virtual void note_failure(const std::string& reason) = 0;
    virtual void deliver(const KernelBatch& batch) = 0;

  protected:
    ~KernelSink() = default;
};

// If the driver is ready, the next kernel is timed.
void feed_kernels_to(std::shared_ptr<KernelSink> sink);
// Waits for the feed, but not for the GPU.
void deliver_ended_kernels();
// Waits, up to a time limit, for what was launched in that time. Returns how many never came.
uint64_t stop_feeding(const KernelSink& sink, Ticks from, Ticks to, bool has_lost_records);

// torch.profiler asks for CUPTI only once, and would never show the GPU again.
void give_up_kernels() noexcept;

}  // namespace scopeline::detail
