// Hands the details of an operator's call to the sessions that want them.
#pragma once

#include "collectors/operators/operator_collector.hpp"
#include "recorder/frame.hpp"

namespace scopeline::detail {

struct DescribedCall {
    Place place;  // has no node if the call is not recorded
    Ticks start = 0;
    Ticks end = 0;
    bool wants_sizes = false;
};

struct NotedCall {
    std::string id;  // empty if no session took the call
    int64_t duration = 0;
};

// Just after the scope with that owner was entered.
DescribedCall begin_described(Owner owner) noexcept;
// Just before it is left, at `call.end`.
void end_described(DescribedCall& call, uint64_t inputs_key) noexcept;
NotedCall note_described(const DescribedCall& call, const DescriptionRef& description,
                         const std::vector<OutputSizes>& sizes) noexcept;

DescriptionRef share_description(Description description);

}  // namespace scopeline::detail
