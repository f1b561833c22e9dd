// Which scopes launched which kernels. A scope's figures name a kernel by a hash, since signatures
// run to thousands of characters, and the kernel's own rows have the name.
#pragma once

#include "profile/profile.hpp"

namespace scopeline::detail {

// Of a kernel that the scope itself launched.
void add_kernel(Figures& figures, std::string_view kernel, uint64_t calls, int64_t time);

struct Launcher {
    uint32_t kernel;  // a path
    uint32_t path;
    double calls = 0, time = 0;
};

std::vector<Launcher> launchers_of(const Profile& profile);

}  // namespace scopeline::detail
