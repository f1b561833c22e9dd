#include "collectors/parameters/parameter_collector.hpp"

#include <map>
#include <mutex>

#include "base/limits.hpp"
#include "os/fork.hpp"
#include "session/collector.hpp"

namespace scopeline::detail {
namespace {

struct KnownModules {
    std::mutex mutex;
    std::map<std::string, double> parameters;
};

KnownModules& known_modules() {
    static auto* const instance = new KnownModules;
    return *instance;
}

class ParameterCollector final : public Collector {
  public:
    std::shared_ptr<Collector> reset(Ticks) override { return shared_from_this(); }
    void stop() override {}

    void add_to(Snapshot& snapshot) const override {
        Entry* entry = snapshot.entry_of_stepping_thread();
        if (!entry) return;
        const std::lock_guard lock(known_modules().mutex);
        for (const auto& [module, count] : known_modules().parameters)
            add_figure(entry->measure.figures, {"_parameters", module, count, true});
    }
};

SCOPELINE_AT_LOAD ResetAfterFork forget_modules({[] { new (&known_modules()) KnownModules; }});
SCOPELINE_AT_LOAD RegisterCollector
    parameter_kind([](const Options& options) -> std::shared_ptr<Collector> {
        return options.automatic ? std::make_shared<ParameterCollector>() : nullptr;
    });

}  // namespace

void note_parameters(const std::string& module, double count) {
    KnownModules& known = known_modules();
    const std::lock_guard lock(known.mutex);
    if (known.parameters.size() < limits::paths) known.parameters[module] = count;
}

}  // namespace scopeline::detail
