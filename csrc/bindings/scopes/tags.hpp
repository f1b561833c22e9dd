// tag().
#pragma once

#include "bindings/python/objects.hpp"

namespace scopeline::detail {

void bind_tag(nb::module_& module);

}  // namespace scopeline::detail
