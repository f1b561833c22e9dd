// Slow calls as a file has them. Spelled out, their trees would be most of it. So they use the
// profile's paths, and a row with one whole call is only five numbers.
#pragma once

#include "profile/profile.hpp"

namespace scopeline::detail {

SlowCall as_saved(const SlowCall& call, const Paths& paths);
// Nothing if it refers to what is not there.
std::optional<SlowCall> from_saved(SlowCall saved, const Paths& paths);

// Over files that are to be merged, of whose calls few will stay.
class SlowestSoFar {
  public:
    bool admits(const SlowCall& call);

  private:
    std::map<std::vector<std::string>, std::vector<int64_t>> durations_;  // ascending
};

}  // namespace scopeline::detail
