// Reads CPython's stacks from another thread, without the GIL, through copies that cannot fault.
#pragma once

#include "collectors/samples/interpreter.hpp"

namespace scopeline::detail {

std::unique_ptr<StackReader> new_frame_reader();

}  // namespace scopeline::detail
