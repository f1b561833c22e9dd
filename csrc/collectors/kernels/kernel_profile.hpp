// Gives a profile its kernels, in the form that an imported trace has them.
#pragma once

#include "collectors/kernels/kernel_totals.hpp"

namespace scopeline::detail {

// They take the place of the times from event pairs. `events` is how many spans to keep.
void add_kernels(Snapshot& snapshot, const KernelTotals& totals, size_t events);

}  // namespace scopeline::detail
