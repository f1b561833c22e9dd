// What the views of long runs read: processes, steps and ranks.
#pragma once

#include "bindings/results/profile_data.hpp"

namespace scopeline::detail {

void bind_run_data(nb::class_<ProfileData>& type);

}  // namespace scopeline::detail
