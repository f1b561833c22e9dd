// Uses the whole C++ interface, in awkward places too.
#include <scopeline/scopeline.hpp>
#include <stdexcept>
#include <string>
#include <thread>

#include "check.h"

SCOPELINE_PERF_GUARD("info");

namespace {

const int initialised = [] {
    SCOPELINE_SCOPE("static");
    return 1;
}();

struct Cleanup {
    ~Cleanup() { SCOPELINE_SCOPE("cleanup"); }
} static_cleanup;

int names_built = 0;

template <class, class>
std::string name_of(int layer) {
    ++names_built;
    return "layer" + std::to_string(layer);
}

void fail() {
    SCOPELINE_FUNCTION();
    throw std::runtime_error("expected");
}

}  // namespace

int main() {
    scopeline::Profiler window;
    for (int layer = 0; layer < 4; ++layer) {
        SCOPELINE_DYNAMIC_SCOPE(name_of<int, float>(layer % 2));
        SCOPELINE_PERF_GUARD("guard");
    }
    try {
        fail();
    } catch (const std::runtime_error&) {
    }
    std::thread([] {
        thread_local Cleanup before_any_scope;
        SCOPELINE_SCOPE("worker");
    }).join();

    scopeline::Profile profile;
    profile = window.stop();
    int rows = 0;
    for (const scopeline::Row& row : profile) rows += row.total_ns <= profile.wall_ns();
    const scopeline::Row* guard = profile.find("info/layer1/guard");
    printf("rows=%d guard=%d names=%d\n", rows, guard ? int(guard->calls) : 0, names_built);
    CHECK(!window.stop().find("worker") && profile.dropped("unmatched") == 0 && profile.report());
    return initialised - 1;
}
