// Picks one call's tree out of the threads' event buffers, on any thread.
#pragma once

#include "profile/profile.hpp"
#include "recorder/span_history.hpp"

namespace scopeline::detail {

struct CallKey {
    uint64_t number;
    Claim claim;  // a guard's spans are known by this instead
    Ticks began, end;
};

// A copy of all that may be part of a call. Only logs that share calls are searched.
struct CallSpans {
    std::vector<HistoryRef> histories;
    std::optional<Ticks> lost_until;

    static CallSpans of(const CallKey& key);
    size_t size() const;
};

// Its times are in ticks.
SlowCall with_tree(SlowCall call, const CallKey& key, const CallSpans& spans);

}  // namespace scopeline::detail
