// One call of a decorated generator, which is timed in pieces.
#pragma once

#include "bindings/objects.hpp"

namespace scopeline::detail {

void bind_generator_call(nb::module_& module);

}  // namespace scopeline::detail
