// Turns begins and ends into slices.
#pragma once

#include "format/reader/raw_trace.hpp"

namespace scopeline::detail {

// Moves each pair to the row of its begin. Returns the labels of the ends that closed nothing.
std::vector<uint32_t> pair_marks(RawTrace& trace);

}  // namespace scopeline::detail
