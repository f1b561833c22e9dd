// One kind of measurement beside the times of scopes. Each is a folder in csrc/collectors.
//
// A session makes one of every registered kind that its options ask for. A forked child makes new
// ones, and never touches those that it inherits.
#pragma once

#include "base/registration.hpp"
#include "recorder/registry.hpp"
#include "session/ended_call.hpp"
#include "session/options.hpp"
#include "session/profile_builder.hpp"
#include "session/step_report.hpp"

namespace scopeline::detail {

// A profile that has the times of its scopes, and awaits the collectors' figures.
struct Snapshot {
    Profile profile;
    std::vector<uint64_t> serials;  // of its threads
    TimeScale scale;
    bool is_final = false;  // what has yet to arrive counts as lost
    Collectors collectors{};
    bool is_checkpoint = false;

    // Of the process.
    Standing& standing() {
        if (profile.standings.empty()) profile.standings.emplace_back();
        return profile.standings.front();
    }

    Resources& resources() {
        if (profile.resources.empty()) profile.resources.emplace_back();
        return profile.resources.front();
    }

    // For figures that are the whole process's. Null if it has no steps.
    Entry* entry_of_stepping_thread() {
        for (Entry& entry : profile.entries)
            if (!entry.predates && profile.threads[entry.thread].is_stepping) return &entry;
        return nullptr;
    }
};

// The time since the last of these.
struct EndedStep {
    bool is_recorded;  // or else it was start-up or warm-up, as any step so far now turns out to be
    SlowStep step;     // with no start
    const std::vector<SlowStep>& slowest;  // so far, perhaps with this one
    const StepReport* report = nullptr;    // of a recorded step
};

class Collector : public std::enable_shared_from_this<Collector> {
  public:
    GuardView view;  // its session's, from before the start

    virtual ~Collector() = default;

    // On the thread of an outermost call or guard. Returns the duration up to which that thread may
    // leave further calls of the scope unreported.
    virtual Ticks end_call(EndedCall&) { return UINT64_MAX; }

    // These are called under the lock of the open sessions, before the threads are told.
    virtual void start(Ticks) {}
    virtual void pause() {}
    virtual void resume(Ticks) {}
    virtual void end_step(const EndedStep&) {}
    // The steps so far were none: all their time is part of the running one again.
    virtual void forget_steps() {}
    // Begins anew, and returns a collector that holds what has ended.
    virtual std::shared_ptr<Collector> reset(Ticks time) = 0;
    // Comes before stop(), while the threads' logs are still at hand.
    virtual void settle() {}
    virtual void stop() = 0;
    virtual void add_to(Snapshot& snapshot) const = 0;
    // Once all have added theirs.
    virtual void revise(Snapshot&) const {}

    // For figures that arrive late. These are called without the lock, before a reset and after a
    // stop, and return at once unless may_wait().
    virtual void catch_up() {}
    virtual void finish() {}
    virtual bool may_wait() const { return false; }
};

// Returns null if the options do not ask for that kind.
using RegisterCollector = Registration<std::shared_ptr<Collector> (*)(const Options&)>;

template <class Kind, class Visit>
void for_each_of_kind(const Collectors& collectors, Visit visit) {
    for (const auto& collector : collectors)
        if (auto* one = dynamic_cast<Kind*>(collector.get())) visit(*one);
}

}  // namespace scopeline::detail
