// The profile of workers that ran one after another, at a size that does not grow with their
// number.
#pragma once

#include "profile/profile.hpp"

namespace scopeline::detail {

// Keeps the latest few workers apart, and adds up the rest as one thread with no events.
Profile with_oldest_workers_merged(Profile workers);

Profile with_earlier_workers(Profile latest, const Profile& earlier);

}  // namespace scopeline::detail
