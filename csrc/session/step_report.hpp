// What is known of a step as it ends.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace scopeline::detail {

struct StepReport {
    std::optional<uint64_t> samples{}, tokens{};
    std::optional<int64_t> workers{};
    bool has_compiled = false;
    int64_t resident = 0;  // bytes at its end; 0 unless its memory was probed
    std::vector<std::pair<std::string, int64_t>> growth{};  // by stretch of the step
};

// What has been found out about steps, in a program that does not mark them.
enum class StepEvent {
    restart,  // those so far were no steps, and step 0 is under way
    begin,    // start-up is over, and steps need no warm-up
    end,
};

}  // namespace scopeline::detail
