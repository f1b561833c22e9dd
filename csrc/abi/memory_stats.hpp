#pragma once

#include "profile/profile.hpp"
#include "scopeline/scopeline.h"

namespace scopeline::detail {

// In one block from malloc. Null if there are none, or if there is no memory.
scopeline_memory* packed_memory_stats(const Profile& profile, size_t& count);

}  // namespace scopeline::detail
