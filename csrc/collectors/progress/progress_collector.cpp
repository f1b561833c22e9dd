#include "collectors/progress/progress_collector.hpp"

#include <mutex>

#include "base/limits.hpp"
#include "os/fork.hpp"
#include "session/collector.hpp"

namespace scopeline::detail {
namespace {

struct KnownProgress {
    std::mutex mutex;
    std::vector<GroupProgress> groups;
    std::vector<StepLoop> loops;
};

KnownProgress& known_progress() {
    static auto* const instance = new KnownProgress;
    return *instance;
}

template <class Action>
auto with_progress(Action action) {
    const std::lock_guard lock(known_progress().mutex);
    return action(known_progress());
}

class ProgressCollector final : public Collector {
  public:
    std::shared_ptr<Collector> reset(Ticks) override { return shared_from_this(); }
    void stop() override {}

    void add_to(Snapshot& snapshot) const override {
        with_progress([&](KnownProgress& known) {
            if (!known.groups.empty()) snapshot.standing().groups = known.groups;
            if (snapshot.is_checkpoint) snapshot.standing().loops = known.loops;
        });
    }
};

SCOPELINE_AT_LOAD ResetAfterFork forget_progress({[] { new (&known_progress()) KnownProgress; }});
SCOPELINE_AT_LOAD RegisterCollector
    progress_kind([](const Options& options) -> std::shared_ptr<Collector> {
        return options.automatic ? std::make_shared<ProgressCollector>() : nullptr;
    });

}  // namespace

uint32_t note_group(const std::string& name, const std::vector<int64_t>& ranks) {
    return with_progress([&](KnownProgress& known) {
        std::vector<GroupProgress>& groups = known.groups;
        for (size_t at = 0; at < groups.size(); ++at)
            if (groups[at].name == name && groups[at].ranks == ranks) return uint32_t(at);
        if (groups.size() == limits::process_groups) return none;
        groups.push_back({name, ranks, 0, 0, {}});
        return uint32_t(groups.size() - 1);
    });
}

uint64_t note_collective(uint32_t group, const std::string& operation) {
    return with_progress([&](KnownProgress& known) -> uint64_t {
        if (group >= known.groups.size()) return 0;
        std::vector<std::string>& latest = known.groups[group].latest;
        if (latest.size() == limits::latest_collectives) latest.erase(latest.begin());
        latest.push_back(operation);
        return ++known.groups[group].entered;
    });
}

void note_awaited(uint32_t group, uint64_t number) {
    with_progress([&](KnownProgress& known) {
        if (group < known.groups.size()) known.groups[group].awaited = number;
    });
}

void note_loops(std::vector<StepLoop> loops) {
    with_progress([&](KnownProgress& known) { known.loops = std::move(loops); });
}

}  // namespace scopeline::detail
