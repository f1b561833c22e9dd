// One profiler's view of the recording: all of it, or a window on it.
// The lifecycle's lock guards every call.
#pragma once

#include "runtime/clock.hpp"
#include "runtime/profile_builder.hpp"
#include "runtime/registry.hpp"

namespace scopeline::detail {

struct SessionOptions {
    size_t events = 65536;
    bool gpu = false;
};

class Session {
  public:
    const uint64_t number;
    const SessionOptions options;
    std::optional<std::string> guard;
    std::shared_ptr<const Profile> result;  // set when it stops
    const char* failure = nullptr;          // set when it stops without a result
    uint64_t forks = 0;
    bool lost_a_thread = false;

    Session(uint64_t session_number, const SessionOptions& session_options)
        : number(session_number), options(session_options), ended_threads_(options.events) {}

    bool is_open() const { return !result && !failure; }

    // Forgets everything before `time`. The threads' logs must be clear, or about to be.
    void restart(Ticks time);
    // Forgets everything so far, by noting where each thread stands.
    void restart_as_window(const Reset& reset);
    void move_start(Ticks time) { start_ = time; }

    void add_ended_thread(const ThreadLog& log, ThreadReading reading);

    // `end` is the moment at which the calling thread stopped, and the others too if `frozen`.
    Profile collect(const Recorders& logs, const Reset& reset, std::optional<Ticks> end,
                    bool frozen) const;
    void release_memory() { restart(start_); }

  private:
    void subtract_baseline(const ThreadLog& log, ThreadReading& reading) const;

    Ticks start_ = 0;
    ClockAnchor anchor_ = ClockAnchor::take();
    std::unordered_map<uint64_t, ThreadReading> baselines_;  // by serial
    ProfileBuilder ended_threads_;
};

}  // namespace scopeline::detail
