#include "session/scope_cost.hpp"

#include <algorithm>

#include "os/clock.hpp"
#include "recorder/recorder.hpp"
#include "session/scopes.hpp"

namespace scopeline::detail {
namespace {

// The fastest round is the one that nothing interrupted.
constexpr int rounds = 8, scopes_per_round = 32;

Relaxed<double> inside_costs[2], outside_costs[2], clock_cost;
Relaxed<bool> native_costs_known;

class ScratchRecorder : public Recorder {
  public:
    ScratchRecorder() : Recorder(0, 0), previous_(std::exchange(scopeline_private_thread, this)) {
        gate = clock_kind() == ClockKind::counter ? Gate::fast : Gate::slow;
        token_salt = detail::token_salt(0);
    }
    ~ScratchRecorder() { scopeline_private_thread = previous_; }

  private:
    HotState* previous_;
};

}  // namespace

void measure_cost(Language language, const std::function<void(int)>& run_scopes) {
    ScratchRecorder scratch;
    Ticks whole = UINT64_MAX, inside = 0;
    for (int round = 0; round < rounds; ++round) {
        const Ticks sum_before = scratch.tree.nodes().back()->sum, start = now();
        run_scopes(scopes_per_round);
        const Ticks elapsed = ticks_between(start, now());
        if (elapsed >= whole) continue;
        whole = elapsed;
        inside = scratch.tree.nodes().back()->sum - sum_before;
    }
    inside_costs[size_t(language)] = double(inside) / scopes_per_round;
    outside_costs[size_t(language)] = double(ticks_between(inside, whole)) / scopes_per_round;
}

ScopeCost cost_of(Language language) {
    if (language == Language::automatic) language = Language::python;
    return {inside_costs[size_t(language)], outside_costs[size_t(language)]};
}

void measure_native_costs() {
    if (native_costs_known) return;
    measure_cost(Language::native, [](int count) {
        for (const Name name{1, "scope", Language::native}; count > 0; --count)
            end_native(begin_native(name));
    });
    Ticks fastest = UINT64_MAX;
    for (int round = 0; round < rounds; ++round) {
        const Ticks start = now();
        for (int reading = 1; reading < rounds; ++reading) now();
        fastest = std::min(fastest, ticks_between(start, now()));
    }
    clock_cost = double(fastest) / rounds;
    native_costs_known = true;
}

void forget_native_costs() { native_costs_known = false; }

double clock_reading_cost() { return clock_cost; }

}  // namespace scopeline::detail
