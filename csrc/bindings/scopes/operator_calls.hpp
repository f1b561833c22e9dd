// Scopes with a category, and calls that are described: what the observers are built on.
#pragma once

#include "bindings/python/objects.hpp"

namespace scopeline::detail {

void bind_operator_calls(nb::module_& module);

}  // namespace scopeline::detail
