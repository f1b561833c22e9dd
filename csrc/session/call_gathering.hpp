// Picks one call's tree out of the threads' event buffers, on any thread.
#pragma once

#include "profile/profile.hpp"
#include "recorder/node.hpp"

namespace scopeline::detail {

struct CallKey {
    uint64_t number;
    Claim claim;  // a guard's spans are known by this instead
    Ticks began, end;
};

// Its times are in ticks. Only logs that share calls are searched.
SlowCall with_tree(SlowCall call, const CallKey& key);

}  // namespace scopeline::detail
