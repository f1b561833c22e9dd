// Which outermost guard a place in a call tree belongs to. A guard goes by its session's number.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

namespace scopeline::detail {

// 0 is nobody's. A guard claims what is filed under it, and more weakly the threads that it starts.
using Claim = uint64_t;

constexpr Claim claim_on_scopes(uint64_t guard) { return guard << 1; }
constexpr Claim claim_on_thread(uint64_t guard) { return guard ? guard << 1 | 1 : 0; }
constexpr uint64_t guard_of(Claim claim) { return claim >> 1; }

// For work that is a guard's, but in no profile of one.
constexpr uint64_t guard_without_session = UINT64_MAX >> 2;

// What one session shows: everything, unless it is a guard's.
struct GuardView {
    uint64_t guard = 0;
    // The guards that were open as it began, ascending.
    std::shared_ptr<const std::vector<uint64_t>> open_before{};

    // A thread that has outlived its guard is nobody's.
    bool shows(Claim claim) const {
        const uint64_t other = guard_of(claim);
        if (!guard || !other || other == guard) return true;
        return claim == claim_on_thread(other) && other < guard &&
               !std::binary_search(open_before->begin(), open_before->end(), other);
    }
};

}  // namespace scopeline::detail
