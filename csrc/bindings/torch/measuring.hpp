// What the observer needs to count FLOPs and to follow tensors.
#pragma once

#include "bindings/python/objects.hpp"

namespace scopeline::detail {

void bind_measuring(nb::module_& module);

}  // namespace scopeline::detail
