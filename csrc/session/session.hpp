// One profiler's view of the recording: all of it, or a window on it.
// The lock of the open sessions guards every call.
#pragma once

#include "os/clock.hpp"
#include "session/collector.hpp"
#include "session/output.hpp"
#include "session/process_identity.hpp"
#include "session/step_log.hpp"

namespace scopeline::detail {

class Session {
  public:
    const uint64_t number;
    Options options;                       // only `gpu` changes, as a child turns out to be a rank
    const std::shared_ptr<Output> output;  // may be null
    const Collectors collectors;
    std::optional<std::string> guard;
    std::vector<std::string> around_guard;  // the path that it was opened in
    bool has_met_other_guards = false;
    Losses losses{};                        // that are no thread's
    std::map<int, std::string> unfollowed;  // the names of child processes, by pid
    Process process = identify_process();
    StepLog steps;
    uint64_t steps_with = 0;  // for one in the background: the session whose steps it shares
    // Calls that were open by then belong to a recording in the background alone.
    std::optional<Ticks> foreground_start;

    bool is_open = true;
    bool inherited = false;           // through a fork, so its collectors may be locked for good
    std::optional<Snapshot> stopped;  // until there is a result
    const char* failure = "There was not enough memory to collect this profile.";
    std::shared_ptr<const Profile> result;

    Session(uint64_t session_number, const Options& session_options, std::shared_ptr<Output> given);

    // For the program's own threads. Returns whether it has taken a new place among ranks.
    bool identify_again();

    void begin(Ticks time);
    // Before it begins.
    void become_guards(std::string name, std::vector<uint64_t> open_guards);
    // A reset has two halves, between which the threads are told. The second returns what ended.
    struct Ended {
        std::shared_ptr<Window> window;
        Collectors collectors;
    };
    Ended begin_reset(Ticks time);
    Profile finish_reset(const Recorders& logs, Ended ended, Ticks time);
    // Null while it is paused.
    const std::shared_ptr<Window>& window() const { return window_; }
    void move_start(Ticks time) { origin_ = start_ = time; }
    Ticks start() const { return start_; }

    void end_step(const Recorders& logs, const StepReport& report, Ticks time);
    void begin_step(const Recorders& logs, uint64_t next, Ticks time);
    void follow(const Recorders& logs, StepEvent event, const StepReport& report, Ticks time);
    // As the program first ends a step itself. It may then be paused, or resumed.
    void leave_steps_to_program(const Recorders& logs, Ticks time);
    bool is_paused() const { return paused_; }
    void pause(const Recorders& logs, Ticks time);
    void resume(Ticks time);
    Profile checkpoint(const Recorders& logs, const EventBudget& budget) const;

    // For a log that nothing will write to again. If its thread `goes_on`, it has a new one.
    void add_ended_log(const ThreadLog& log, Ticks time, bool goes_on);

    // `end` is the moment at which the calling thread stopped, and the others too if `frozen`.
    Snapshot collect(const Recorders& logs, std::optional<Ticks> end, bool frozen,
                     size_t most_events = SIZE_MAX) const;
    Profile complete(Snapshot snapshot) const;
    void release_memory();

  private:
    std::shared_ptr<Window> replace_window(Ticks time);
    void forget_figures(Ticks time);
    void forget_steps(Ticks start);
    ThreadSnapshot read(const ThreadLog& log, const Window& window, const ReadOptions& how) const;
    Snapshot build(const Recorders& logs, std::vector<ThreadSnapshot> readings, Ticks end,
                   size_t most_events) const;
    void describe(Profile& profile, const TimeScale& scale, Ticks end) const;
    TimeScale time_scale() const { return {origin_, anchor_.nanoseconds_per_tick()}; }

    GuardView view_;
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
