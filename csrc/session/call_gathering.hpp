// Picks one call's tree out of the threads' event buffers, on any thread.
#pragma once

#include "profile/profile.hpp"
#include "recorder/recorder.hpp"
#include "recorder/span_history.hpp"

namespace scopeline::detail {

struct CallKey {
    uint64_t number;
    Claim claim;  // a guard's spans are known by this instead
    Ticks began, end;
};

// A copy of all that may be part of a call. Only logs that share calls are searched.
class CallSpans {
  public:
    // `own` is the calling thread's recorder, or null.
    static std::shared_ptr<CallSpans> of(const CallKey& key, Recorder* own);

    size_t size() const { return size_; }

    // Its times are in ticks.
    SlowCall with_tree(SlowCall call, const CallKey& key);

  private:
    class Unnamed;

    void name_own_spans();

    // Most calls are soon outdone, so the caller's spans get their names only once they are needed,
    // or its log is about to go.
    std::mutex naming_;
    const ThreadLog* unnamed_from_ = nullptr;
    SpanHistory own_{};
    std::vector<HistoryRef> others_;
    std::optional<Ticks> lost_until_;
    size_t size_ = 0;
};

}  // namespace scopeline::detail
