// What an empty scope costs, measured on this machine. It is reported, and never subtracted.
#pragma once

#include <functional>

#include "recorder/node.hpp"

namespace scopeline::detail {

// In ticks.
struct ScopeCost {
    double inside = 0;   // shows in the scope's own time
    double outside = 0;  // shows in its parent's
};

// `run_scopes` runs that many empty scopes of one name. They go to a recorder that nobody reads.
void measure_cost(Language language, const std::function<void(int)>& run_scopes);
ScopeCost cost_of(Language language);

// The native cost and the clock's own, if the clock is new.
void measure_native_costs();
void forget_native_costs();
double clock_reading_cost();

}  // namespace scopeline::detail
