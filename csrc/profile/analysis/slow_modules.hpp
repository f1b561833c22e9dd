// Finds the modules that are far slower than those with which they would be folded.
#pragma once

#include <array>

#include "profile/analysis/module_groups.hpp"
#include "profile/analysis/module_routes.hpp"
#include "profile/distribution.hpp"

namespace scopeline::detail {

// The finished calls of one module in one pass.
struct ModulePace {
    Distribution calls;
    int64_t first_end = INT64_MAX;
    // Without each thread's longest call, which a warm-up or a hiccup may explain.
    uint64_t steady_calls = 0;
    int64_t steady_time = 0;

    void add(const Distribution& of_a_thread, int64_t end);
    double steady_mean() const;
};

using ModulePaces = std::vector<std::array<ModulePace, module_passes>>;  // by node

// The members, with the slow ones apart. Less than `least_excess` in all is not worth a row.
std::vector<ModuleList> set_slow_modules_apart(const ModuleList& members,
                                               const std::vector<ModuleNode>& nodes,
                                               const ModulePaces& paces, double least_excess);

}  // namespace scopeline::detail
