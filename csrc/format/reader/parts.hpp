// An imported trace's slices, sorted into what become the profile's threads.
#pragma once

#include "format/reader/raw_trace.hpp"

namespace scopeline::detail {

// The slices of one row that ran on one device.
struct Part {
    const TraceRow* row;
    std::optional<int32_t> gpu;
    std::vector<Slice> slices;
    uint32_t rank = none;
};

}  // namespace scopeline::detail
