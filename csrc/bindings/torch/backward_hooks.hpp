// Hooks an autograd graph, so that its backward pass says which module it is in.
#pragma once

#include "bindings/python/objects.hpp"

namespace scopeline::detail {

void bind_backward_hooks(nb::module_& module);

}  // namespace scopeline::detail
