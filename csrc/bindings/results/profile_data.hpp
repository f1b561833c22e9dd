// A profile as the Python facade and its views read it.
#pragma once

#include <memory>

#include "bindings/python/objects.hpp"
#include "profile/profile.hpp"

namespace scopeline::detail {

struct ProfileData {
    std::shared_ptr<const Profile> profile;
};

void bind_profile_data(nb::module_& module);

// Each adds its methods.
void bind_row_data(nb::class_<ProfileData>& type);
void bind_event_data(nb::class_<ProfileData>& type);
void bind_operator_data(nb::class_<ProfileData>& type);
void bind_run_data(nb::class_<ProfileData>& type);
void bind_call_data(nb::class_<ProfileData>& type);
void bind_rank_data(nb::class_<ProfileData>& type);
void bind_resource_data(nb::class_<ProfileData>& type);
void bind_gpu_data(nb::class_<ProfileData>& type);

}  // namespace scopeline::detail
