// The FLOPs of scopes, with those inside them.
#pragma once

#include "profile/profile.hpp"

namespace scopeline::detail {

struct Flops {
    double counted = 0;
    bool is_partial = false;  // something in it may have done many more

    void add(const Flops& more) {
        counted += more.counted, is_partial = is_partial || more.is_partial;
    }
    std::optional<double> value() const {
        return counted > 0 && !is_partial ? std::optional(counted) : std::nullopt;
    }
};

// Empty if nothing was counted.
std::vector<Flops> flops_by_entry(const Profile& profile);

}  // namespace scopeline::detail
