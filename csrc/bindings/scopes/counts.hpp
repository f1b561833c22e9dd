// count(): checks its arguments, and hands them to the runtime.
#pragma once

#include "bindings/python/objects.hpp"

namespace scopeline::detail {

void bind_count(nb::module_& module);

}  // namespace scopeline::detail
