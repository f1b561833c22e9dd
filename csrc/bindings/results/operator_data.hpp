// The layers, shapes, calls and sizes of a profile, as the views read them.
#pragma once

#include "bindings/python/objects.hpp"

namespace scopeline::detail {

void bind_operator_data(nb::module_& module);

}  // namespace scopeline::detail
