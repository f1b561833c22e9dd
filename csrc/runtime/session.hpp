// One profiler's view of the recording: all of it, or a window on it.
// The lifecycle's lock guards every call.
#pragma once

#include "runtime/clock.hpp"
#include "runtime/gpu_table.hpp"
#include "runtime/operator_table.hpp"
#include "runtime/registry.hpp"

namespace scopeline::detail {

struct SessionOptions {
    size_t events = 65536;
    bool gpu = false;
    bool nvtx = false;
    bool shapes = false;
    bool memory = false;
};

// A profile before the GPU's times are added, which at a stop means before they are waited for.
struct HostProfile {
    Profile profile;
    std::vector<uint64_t> serials;
    TimeScale scale;
};

class Session {
  public:
    const uint64_t number;
    const SessionOptions options;
    const std::shared_ptr<GpuTable> gpu;
    const std::shared_ptr<OperatorTable> operators =  // null unless the options ask for it
        options.shapes || options.memory
            ? std::make_shared<OperatorTable>(options.shapes, options.memory, options.events)
            : nullptr;
    std::optional<std::string> guard;
    uint64_t forks = 0;
    bool lost_a_thread = false;

    bool is_open = true;
    bool inherited = false;              // through a fork, so its GPU table may be locked for good
    std::optional<HostProfile> stopped;  // until there is a result
    const char* failure = "There was not enough memory to collect this profile.";
    std::shared_ptr<const Profile> result;

    Session(uint64_t session_number, const SessionOptions& session_options)
        : number(session_number),
          options(session_options),
          gpu(std::make_shared<GpuTable>(options.events)),
          ended_threads_(options.events) {}

    // Forgets everything before `time`. The threads' logs must be clear, or about to be.
    void restart(Ticks time);
    // Forgets everything so far, by noting where each thread stands.
    void restart_as_window(const Reset& reset);
    std::optional<Ticks> window_start() const {
        return baselines_.empty() ? std::nullopt : std::optional(start_);
    }
    void move_start(Ticks time) { start_ = time; }

    void add_ended_thread(const ThreadLog& log, ThreadReading reading);

    // `end` is the moment at which the calling thread stopped, and the others too if `frozen`.
    HostProfile collect(const Recorders& logs, const Reset& reset, std::optional<Ticks> end,
                        bool frozen) const;
    Profile complete(HostProfile host, bool final) const;
    void release_memory() { restart(start_); }

  private:
    void subtract_baseline(const ThreadLog& log, ThreadReading& reading) const;

    Ticks start_ = 0;
    ClockAnchor anchor_ = ClockAnchor::take();
    std::unordered_map<uint64_t, ThreadReading> baselines_;  // by serial
    ProfileBuilder ended_threads_;
};

}  // namespace scopeline::detail
