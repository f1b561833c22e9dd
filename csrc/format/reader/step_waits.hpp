// How long a rank of an imported trace waited for the others in each step: the time in which a
// collective was under way and nothing was being computed.
#pragma once

#include "profile/spans.hpp"

namespace scopeline::detail {

class WaitFinder {
  public:
    using Spans = std::vector<std::pair<int64_t, int64_t>>;

    Spans collectives, work;

    // Gives each of that rank's steps its time.
    void place_in(std::vector<Step>& steps, uint32_t rank) &&;
};

}  // namespace scopeline::detail
