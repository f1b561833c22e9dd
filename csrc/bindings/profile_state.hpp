// A profile as plain Python values, for pickle.
#pragma once

#include "bindings/objects.hpp"
#include "profile/profile.hpp"

namespace scopeline::detail {

nb::tuple state_of(const Profile& profile);
Profile profile_from(const nb::tuple& state);

}  // namespace scopeline::detail
