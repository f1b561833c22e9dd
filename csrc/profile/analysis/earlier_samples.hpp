// Keeps the samples of workers that come and go within bounds.
#pragma once

#include "profile/profile.hpp"

namespace scopeline::detail {

// Makes one thread of those whose process is no longer listed. `timed` is its number among the
// profile's threads, if there are that many.
void merge_earlier_samples(Profile& workers, uint32_t timed);

}  // namespace scopeline::detail
