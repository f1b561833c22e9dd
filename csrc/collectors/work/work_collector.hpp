// The FLOPs and bytes of scopes. A call is counted once, and its tally then serves every like call.
#pragma once

#include "profile/figures.hpp"

namespace scopeline::detail {

// Figures by where they lie under the scope in which a call is made.
struct WorkTally {
    struct Part {
        std::vector<uint64_t> route;  // the ids of the nodes, outermost first
        Figures figures;
    };

    uint64_t base = 0;  // that scope's key, while the tally is being made
    std::vector<Part> parts;
};

// These are for the calling thread's current scope: before the call, inside it, and after it.
void begin_tally(WorkTally& tally) noexcept;
void add_to_tally(WorkTally& tally, const Figures& figures) noexcept;
void add_tally(const WorkTally& tally) noexcept;

}  // namespace scopeline::detail
