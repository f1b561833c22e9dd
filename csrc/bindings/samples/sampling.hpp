// Offers this interpreter to the runtime's sampler.
#pragma once

#include "bindings/python/objects.hpp"

namespace scopeline::detail {

void bind_sampling(nb::module_& module);

}  // namespace scopeline::detail
