// Changes to a thread's CUDA state that undo themselves.
#pragma once

#include "cuda/driver.hpp"

namespace scopeline::detail::cuda {

class BoundContext {
  public:
    BoundContext(ContextHandle wanted, ContextHandle current) {
        if (wanted == current) return;
        result = driver().cuCtxPushCurrent_v2(wanted);
        pushed_ = result == success;
    }
    ~BoundContext() {
        ContextHandle popped;
        if (pushed_ && may_call_driver()) driver().cuCtxPopCurrent_v2(&popped);
    }
    BoundContext(const BoundContext&) = delete;
    BoundContext& operator=(const BoundContext&) = delete;

    Result result = success;

  private:
    bool pushed_ = false;
};

// In any other mode, touching an event can break a graph capture on any thread of the process.
class RelaxedMode {
  public:
    RelaxedMode() : result(driver().cuThreadExchangeStreamCaptureMode(&mode_)) {}
    ~RelaxedMode() {
        if (result == success && may_call_driver())
            driver().cuThreadExchangeStreamCaptureMode(&mode_);
    }
    RelaxedMode(const RelaxedMode&) = delete;
    RelaxedMode& operator=(const RelaxedMode&) = delete;

  private:
    int mode_ = relaxed_capture_mode;

  public:
    const Result result;
};

}  // namespace scopeline::detail::cuda
