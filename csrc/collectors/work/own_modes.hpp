// Under any dispatch mode, PyTorch's kernels and gradient formulas take general paths, which differ
// in their last bits and in the memory that they need. Our modes only watch, so the kernels are
// told that there is none.
#pragma once

#include <cstdint>

namespace scopeline::detail {

// The calling thread's lowest `count` modes are ours.
void hide_own_modes(int64_t count) noexcept;

}  // namespace scopeline::detail
