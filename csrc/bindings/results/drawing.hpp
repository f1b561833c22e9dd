// A profile in the shapes that the HTML report draws.
#pragma once

#include <nanobind/nanobind.h>

namespace scopeline::detail {

void bind_drawing(nanobind::module_& module);

}  // namespace scopeline::detail
