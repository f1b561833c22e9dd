// scope() and perf_guard(): check the arguments, and find or make the guard.
#pragma once

#include "bindings/python/objects.hpp"

namespace scopeline::detail {

void bind_factories(nb::module_& module);

}  // namespace scopeline::detail
