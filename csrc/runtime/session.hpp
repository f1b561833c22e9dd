// One profiler's view of the recording: all of it, or a window on it.
// The lifecycle's lock guards every call.
#pragma once

#include "runtime/clock.hpp"
#include "runtime/gpu_table.hpp"
#include "runtime/launch.hpp"
#include "runtime/operator_table.hpp"
#include "runtime/output.hpp"
#include "runtime/registry.hpp"
#include "runtime/step_log.hpp"

namespace scopeline::detail {

struct SessionOptions {
    size_t events = 65536;
    bool gpu = false;
    bool nvtx = false;
    bool shapes = false;
    bool memory = false;
    Schedule schedule{};
    bool background = false;  // the program did not ask for it, and must not notice it
    std::shared_ptr<Output> output{};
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
    Process process = identify_process();
    StepLog steps;
    uint64_t steps_with = 0;  // for one in the background: the session whose steps it shares
    // Calls that were open by then belong to a recording in the background alone.
    std::optional<Ticks> foreground_start;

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
    void move_start(Ticks time) { origin_ = start_ = time; }
    Ticks start() const { return start_; }

    // These are in session_steps.cpp.
    void end_step(const Recorders& logs, const Reset& reset, std::optional<uint64_t> samples,
                  Ticks time);
    void begin_step(const Recorders& logs, const Reset& reset, uint64_t next, Ticks time);
    bool is_paused() const { return paused_; }
    void pause(const Recorders& logs, const Reset& reset, Ticks time);
    // As restart() and restart_as_window(), but they keep what was recorded.
    void resume(Ticks time);
    void resume_as_window(const Reset& reset);
    Profile checkpoint(const Recorders& logs, const Reset& reset, const EventBudget& budget) const;

    void add_ended_thread(const ThreadLog& log, ThreadReading reading);

    // `end` is the moment at which the calling thread stopped, and the others too if `frozen`.
    HostProfile collect(const Recorders& logs, const Reset& reset, std::optional<Ticks> end,
                        bool frozen, size_t most_events = SIZE_MAX) const;
    Profile complete(HostProfile host, bool final) const;
    void release_memory() { restart(start_); }

  private:
    void subtract_baseline(const ThreadLog& log, ThreadReading& reading) const;
    void take_baselines(const Reset& reset);
    void describe(Profile& profile, const TimeScale& scale, Ticks end) const;
    TimeScale time_scale() const { return {origin_, anchor_.nanoseconds_per_tick()}; }

    Ticks origin_ = 0;
    Ticks start_ = 0;     // of the period since the last pause
    Ticks recorded_ = 0;  // in the periods before it
    Ticks baseline_time_ = 0;
    bool paused_ = false;
    uint64_t earlier_shortages_ = 0;
    ClockAnchor anchor_ = ClockAnchor::take();
    std::unordered_map<uint64_t, ThreadReading> baselines_;  // by serial
    ProfileBuilder ended_threads_;
};

}  // namespace scopeline::detail
