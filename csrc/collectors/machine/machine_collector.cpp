#include "collectors/machine/machine_collector.hpp"

#include <mutex>

#include "os/fork.hpp"
#include "os/quotas.hpp"
#include "session/collector.hpp"

namespace scopeline::detail {
namespace {

struct KnownMachine {
    std::mutex mutex;
    std::map<std::pair<std::string, std::string>, double> figures;
};

KnownMachine& known_machine() {
    static auto* const instance = new KnownMachine;
    return *instance;
}

class MachineCollector final : public Collector {
  public:
    std::shared_ptr<Collector> reset(Ticks) override { return shared_from_this(); }
    void stop() override {}

    void add_to(Snapshot& snapshot) const override {
        if (!snapshot.profile.step_series.empty())
            if (const std::optional<int64_t> room = memory_room())
                add_figure(snapshot.resources().figures, {groups::room, "cpu", double(*room)});
        const std::lock_guard lock(known_machine().mutex);
        for (const auto& [key, value] : known_machine().figures)
            add_figure(snapshot.resources().figures, {key.first, key.second, value});
    }
};

SCOPELINE_AT_LOAD ResetAfterFork forget_machine({[] { new (&known_machine()) KnownMachine; }});
SCOPELINE_AT_LOAD RegisterCollector
    machine_kind([](const Options& options) -> std::shared_ptr<Collector> {
        const bool is_wanted = options.automatic || options.memory || options.flops;
        return is_wanted ? std::make_shared<MachineCollector>() : nullptr;
    });

}  // namespace

void note_machine(const Figure& figure) {
    KnownMachine& known = known_machine();
    const std::lock_guard lock(known.mutex);
    known.figures[{figure.group, figure.name}] = figure.value;
}

}  // namespace scopeline::detail
