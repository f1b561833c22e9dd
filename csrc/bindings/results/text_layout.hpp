// The time line's way with text, for the views that Python lays out.
#pragma once

#include <nanobind/nanobind.h>

namespace scopeline::detail {

void bind_text_layout(nanobind::module_& module);

}  // namespace scopeline::detail
