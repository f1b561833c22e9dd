// Saves a profile to each path that it is given, and prints the outcomes.
#include <cerrno>
#include <cstdio>
#include <scopeline/scopeline.hpp>

#include "check.h"

int main(int count, char** paths) {
    scopeline::Profiler profiler;
    for (int call = 0; call < 3; ++call) {
        SCOPELINE_SCOPE("bad \xff \"name\"");
    }
    const scopeline::Profile profile = profiler.stop();
    errno = EDOM;
    CHECK(profile.save(nullptr) == EINVAL && errno == EDOM);
    for (int at = 1; at < count; ++at) std::printf("%d\n", profile.save(paths[at]));
}
