// All that one thread has measured in one recording: the part of a recorder that others may read.
#pragma once

#include <memory>
#include <string>

#include "os/clock.hpp"
#include "profile/losses.hpp"
#include "recorder/baselines.hpp"
#include "recorder/call_tree.hpp"
#include "recorder/context_places.hpp"
#include "recorder/event_ring.hpp"
#include "recorder/frame.hpp"

namespace scopeline::detail {

struct ThreadLog : HotState, std::enable_shared_from_this<ThreadLog> {
    explicit ThreadLog(uint64_t thread_serial) : tree(children, thread_serial) {
        thread = thread_serial;
        call_salt = salt_for(0);
    }

    const Ticks born = now();
    CallTree tree;
    EventRing events{ring};
    Baselines baselines;
    std::array<Relaxed<uint64_t>, loss_kinds> losses;

    std::string name;   // fixed before the log is shared
    int system_id = 0;  // the same

    Relaxed<bool> shares_calls;  // it may have spans of a slow call

    bool is_sampled = false;
    ContextPlaces places;  // only while it is

    bool gpu_by_default = false;
    bool forwards_nvtx = false;
    uint64_t gpu_records = 0;

    bool needs_gpu_scope(const Target& target, Language language) const {
        return forwards_nvtx || target.device == Device::cuda || target.is_phase ||
               (detours && language != Language::native);
    }

    // Both take the registry's lock for a path that is new to them. The second is null past a
    // limit.
    const Trail* trail_of(Node& node, uint64_t recording);
    Node* link_to(const Parent& parent, Node& below);

    // For the rest of the recording.
    void begin_detours() {
        detours = true;
        plain_thread = nullptr;
    }

    Counters counters() const {
        Counters now{ring.written.acquire()};
        std::copy(losses.begin(), losses.end(), now.losses.begin());
        return now;
    }

    void count(Loss loss) { losses[size_t(loss)] += 1; }
};

}  // namespace scopeline::detail
