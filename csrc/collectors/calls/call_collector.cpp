// Keeps the slowest calls of each outermost scope.

#include <mutex>

#include "base/limits.hpp"
#include "profile/analysis/slow_calls.hpp"
#include "profile/lists.hpp"
#include "session/collector.hpp"

namespace scopeline::detail {
namespace {

void convert(Measure& measure, const TimeScale& scale) {
    Distribution& calls = measure.finished;
    for (int64_t* time : {&measure.total, &measure.self, &calls.sum, &calls.min, &calls.max})
        *time = scale.duration(Ticks(*time));
    if (calls.calls > 0) measure.first_end = scale.duration(Ticks(measure.first_end));
    calls.squared_deviations *= scale.nanoseconds_per_tick * scale.nanoseconds_per_tick;
    calls.histogram = scale.of(calls.histogram.unpacked());
}

void drop_automatic_rows(SlowCall& call) {
    if (!any_in(call.entries, [](const Entry& entry) { return entry.is_automatic; })) return;
    Profile tree = profile_of(call);
    drop_automatic_scopes(tree);
    drop_earlier_scopes(tree);
    call.paths = std::move(tree.paths);
    call.threads = std::move(tree.threads);
    call.entries = std::move(tree.entries);
}

// Of a scope's names, on whichever thread.
uint64_t hash_of(const Node& node) {
    const auto under = [](uint64_t above, std::string_view name) {
        return mixed(above, std::hash<std::string_view>{}(name));
    };
    if (node.is_link)
        return along(node.trail, uint64_t{0},
                     [&](uint64_t above, const Trail& one) { return under(above, one.name); });
    const uint64_t above = node.parent ? hash_of(*node.parent) : 0;
    return node.kind == Node::Kind::floor ? above : under(above, node.name);
}

class CallCollector final : public Collector {
  public:
    explicit CallCollector(bool is_automatic) : is_automatic_(is_automatic) {}

    Ticks end_call(EndedCall& call) override {
        const Node& node = call.node;
        const bool is_own_guard = node.is_guard && guard_of(node.claim) == view.guard;
        if (node.is_guard && !is_own_guard && !node.is_top_guard()) return UINT64_MAX;
        const uint64_t scope = hash_of(node);
        std::unique_lock lock(mutex_);
        if (scopes_.size() >= limits::slowest_scopes && !scopes_.count(scope) && !is_own_guard)
            return UINT64_MAX;
        if (const Ticks least = least_of(scopes_[scope]); least && call.duration <= least)
            return least;

        lock.unlock();
        Kept kept{call.began,
                  std::make_shared<SlowCall>(is_own_guard ? call.with_tags() : call.with_tree())};
        lock.lock();
        std::vector<Kept>& slowest = scopes_[scope];
        const auto is_slower = [&](const Kept& one) {
            return one.call->duration >= kept.call->duration;
        };
        const auto place = std::find_if_not(slowest.begin(), slowest.end(), is_slower);
        if (!is_stopped_) slowest.insert(place, std::move(kept));
        if (slowest.size() > limits::slowest_calls) slowest.pop_back();
        return least_of(slowest);
    }

    std::shared_ptr<Collector> reset(Ticks) override {
        auto ended = std::make_shared<CallCollector>(is_automatic_);
        const std::lock_guard lock(mutex_);
        std::swap(scopes_, ended->scopes_);
        return ended;
    }

    void stop() override {
        const std::lock_guard lock(mutex_);
        is_stopped_ = true;
    }

    void add_to(Snapshot& snapshot) const override {
        std::unique_lock lock(mutex_);
        const auto scopes = scopes_;
        lock.unlock();
        Profile& profile = snapshot.profile;
        const TimeScale& scale = snapshot.scale;
        for (const auto& [scope, slowest] : scopes)
            for (const Kept& kept : slowest) {
                if (find_path(profile.paths, kept.call->names) == none) continue;
                SlowCall& call = profile.slow_calls.emplace_back(*kept.call);
                call.start = is_before(kept.began, scale.origin)
                                 ? -scale.duration(scale.origin - kept.began)
                                 : scale.position(kept.began);
                call.duration = scale.duration(Ticks(call.duration));
                call.rank = profile.processes.front().rank;
                for (Thread& thread : call.threads)
                    thread.tracked = scale.duration(Ticks(thread.tracked));
                for (Entry& entry : call.entries) convert(entry.measure, scale);
                if (!is_automatic_) drop_automatic_rows(call);
            }
        keep_slowest(profile.slow_calls);
    }

  private:
    struct Kept {
        Ticks began;
        std::shared_ptr<const SlowCall> call;
    };

    static Ticks least_of(const std::vector<Kept>& slowest) {
        return slowest.size() < limits::slowest_calls ? 0 : Ticks(slowest.back().call->duration);
    }

    const bool is_automatic_;
    mutable std::mutex mutex_;
    std::map<uint64_t, std::vector<Kept>> scopes_;  // slowest first
    bool is_stopped_ = false;
};

SCOPELINE_AT_LOAD RegisterCollector
    call_kind([](const Options& options) -> std::shared_ptr<Collector> {
        return std::make_shared<CallCollector>(options.automatic);
    });

}  // namespace
}  // namespace scopeline::detail
