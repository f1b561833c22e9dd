// The recording in progress and the threads that have joined it.
//
// A thread takes this lock only when its gate is stale, and nobody holds it for long.
#pragma once

#include <mutex>

#include "recorder/call_tags.hpp"
#include "recorder/recorder.hpp"
#include "recorder/span_history.hpp"

namespace scopeline::detail {

using Recorders = std::vector<std::shared_ptr<Recorder>>;

struct Settings {
    uint64_t recording = 0;  // 0 while there is none
    size_t events = 0;
    bool gpu = false;
    bool nvtx = false;
    bool describes = false, counts_work = false, follows_tensors = false;
    bool samples = false;
    Windows windows{};
    Collectors collectors{};
    uint64_t profiler = 0;           // the oldest that the program started
    std::vector<uint64_t> guards{};  // the outermost ones that are open, ascending
};

struct GuardCall {
    uint64_t guard, id;
    Owner owner;
    // Only for one that the main thread holds outside any task: the threads before it, ascending.
    std::optional<std::vector<int>> older_threads;
};

struct Registry {
    std::mutex mutex;
    Settings settings;
    Recorders recorders;  // in order of joining
    uint64_t last_serial = 0;
    Trails trails;
    std::deque<SuspendedCall> stranded;  // see session/errands.hpp
    Relaxed<bool> has_stranded;
    std::vector<GuardCall> guard_calls;
    CallTags tags;
    EndedHistories histories;

    // Tells every thread. When the recording changes, all that is its own is forgotten.
    void publish(Settings next);
    Recorders joined();
    // Both for a recorder's own thread. The second is for one that has open calls since before
    // `time`.
    void bring_up_to_date(Recorder& recorder);
    void replace(Recorder& old, HistoryRef history, const std::shared_ptr<Recorder>& fresh,
                 Ticks time);
    // Whether it was there.
    bool remove(Recorder& recorder, HistoryRef history);

  private:
    void keep(Recorder& ended, HistoryRef history) noexcept;
};

Registry& registry();

}  // namespace scopeline::detail
