// Times the calls of PyTorch modules, without linking to PyTorch.
#pragma once

#include "bindings/python/objects.hpp"

namespace scopeline::detail {

void bind_modules(nb::module_& module);

}  // namespace scopeline::detail
