// All that one thread has measured in one recording: the part of a recorder that others may read.
#pragma once

#include <memory>
#include <string>

#include "profile/losses.hpp"
#include "runtime/call_tree.hpp"
#include "runtime/event_ring.hpp"
#include "runtime/straddlers.hpp"

namespace scopeline::detail {

// The latest reset of a recording. Each thread applies it to its own log at its next scope.
struct Reset {
    uint64_t number = 0;
    Ticks time = 0;
};

struct ThreadLog : HotState, std::enable_shared_from_this<ThreadLog> {
    CallTree tree{children};
    EventRing events{ring};
    Straddlers straddlers;
    std::array<Relaxed<uint64_t>, loss_kinds> losses;
    Relaxed<uint64_t> applied_reset;
    Relaxed<uint64_t> first_event;  // since that reset
    std::string name;               // fixed before the log is shared

    bool gpu_by_default = false;
    bool forwards_nvtx = false;
    uint64_t gpu_records = 0;

    bool needs_marks(Device device, Language language) const {
        return forwards_nvtx || device == Device::cuda || (detours && language == Language::python);
    }

    // For the rest of the recording.
    void begin_detours() {
        detours = true;
        plain_thread = nullptr;
    }

    void count(Loss loss) { losses[size_t(loss)] += 1; }
};

}  // namespace scopeline::detail
