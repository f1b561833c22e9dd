// One profiler's view of the recording: all of it, or a window on it.
// The lifecycle's lock guards every call.
#pragma once

#include "checkpoint/checkpoint_writer.hpp"
#include "collectors/gpu/gpu_collector.hpp"
#include "collectors/operators/operator_collector.hpp"
#include "os/clock.hpp"
#include "recorder/registry.hpp"
#include "session/process_identity.hpp"
#include "session/step_log.hpp"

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
    Losses losses{};                        // that are no thread's
    std::map<int, std::string> unfollowed;  // the names of child processes, by pid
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

    // Forgets everything before `time`.
    void restart(Ticks time);
    // The same in two halves, between which the threads are told. The second returns what ended.
    std::shared_ptr<Window> replace_window(Ticks time);
    Profile end_and_restart(const Recorders& logs, const Window* ended, Ticks time);
    // Null while it is paused.
    const std::shared_ptr<Window>& window() const { return window_; }
    void move_start(Ticks time) { origin_ = start_ = time; }
    Ticks start() const { return start_; }

    // These are in session_steps.cpp.
    void end_step(const Recorders& logs, std::optional<uint64_t> samples, Ticks time);
    void begin_step(const Recorders& logs, uint64_t next, Ticks time);
    bool is_paused() const { return paused_; }
    void pause(const Recorders& logs, Ticks time);
    void resume(Ticks time);
    Profile checkpoint(const Recorders& logs, const EventBudget& budget) const;

    // For a log that nothing will write to again. If its thread `goes_on`, it has a new one.
    void add_ended_log(const ThreadLog& log, Ticks time, bool goes_on);

    // `end` is the moment at which the calling thread stopped, and the others too if `frozen`.
    HostProfile collect(const Recorders& logs, std::optional<Ticks> end, bool frozen,
                        size_t most_events = SIZE_MAX) const;
    Profile complete(HostProfile host, bool final) const {
        return complete(std::move(host), *gpu, operators.get(), final);
    }
    void release_memory();

  private:
    void forget_figures(Ticks time);
    ThreadReading read(const ThreadLog& log, const Window& window, const ReadOptions& how) const;
    HostProfile build(const Recorders& logs, std::vector<ThreadReading> readings, Ticks end,
                      size_t most_events) const;
    Profile complete(HostProfile host, const GpuTable& on_gpu, const OperatorTable* described,
                     bool final) const;
    void describe(Profile& profile, const TimeScale& scale, Ticks end) const;
    TimeScale time_scale() const { return {origin_, anchor_.nanoseconds_per_tick()}; }

    Ticks origin_ = 0;
    Ticks start_ = 0;     // of the period since the last pause
    Ticks recorded_ = 0;  // in the periods before it
    bool paused_ = false;
    uint64_t earlier_shortages_ = 0, shortages_at_window_ = 0;
    ClockAnchor anchor_ = ClockAnchor::take();
    std::shared_ptr<Window> window_;
    ProfileBuilder ended_threads_;
};

}  // namespace scopeline::detail
