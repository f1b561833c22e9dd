// In which stretches of the probed steps the process's resident memory grew.

#include <map>
#include <mutex>

#include "session/collector.hpp"

namespace scopeline::detail {
namespace {

class GrowthCollector final : public Collector {
  public:
    void end_step(const EndedStep& step) override {
        if (!step.is_recorded) return forget_steps();
        if (!step.report || step.report->growth.empty()) return;
        const std::lock_guard lock(mutex_);
        ++bytes_["steps"];
        for (const auto& [stretch, bytes] : step.report->growth) bytes_[stretch] += bytes;
    }

    void forget_steps() override {
        const std::lock_guard lock(mutex_);
        bytes_.clear();
    }

    std::shared_ptr<Collector> reset(Ticks) override {
        auto ended = std::make_shared<GrowthCollector>();
        const std::lock_guard lock(mutex_);
        std::swap(bytes_, ended->bytes_);
        return ended;
    }

    void stop() override {}

    void add_to(Snapshot& snapshot) const override {
        const std::lock_guard lock(mutex_);
        if (Entry* entry = snapshot.entry_of_stepping_thread())
            for (const auto& [name, value] : bytes_)
                add_figure(entry->measure.figures, {"_growth", name, double(value)});
    }

  private:
    mutable std::mutex mutex_;
    std::map<std::string, int64_t> bytes_;  // by stretch, of which there are a dozen
};

SCOPELINE_AT_LOAD RegisterCollector
    growth_kind([](const Options& options) -> std::shared_ptr<Collector> {
        return options.automatic ? std::make_shared<GrowthCollector>() : nullptr;
    });

}  // namespace
}  // namespace scopeline::detail
