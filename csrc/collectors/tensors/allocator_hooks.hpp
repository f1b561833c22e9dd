// Hears of what PyTorch's allocators do, on every thread.
//
// PyTorch reports these events only to its own profiler, which a program may want for itself, and a
// dispatch mode never sees a kernel's temporaries. So a few calls inside its libraries are
// redirected.
#pragma once

namespace scopeline::detail {

// False if this build of PyTorch does not make those calls. Only one thread at a time may call it.
bool follow_tensors(bool is_on);

}  // namespace scopeline::detail
