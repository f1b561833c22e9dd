// What finding steps and phases needs of the runtime.
#pragma once

#include "bindings/python/objects.hpp"

namespace scopeline::detail {

void bind_phases(nb::module_& module);

}  // namespace scopeline::detail
