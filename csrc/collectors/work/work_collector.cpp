#include "collectors/work/work_collector.hpp"

#include <mutex>

#include "session/scope_table.hpp"
#include "session/this_thread.hpp"

namespace scopeline::detail {
namespace {

bool is_recomputed(const Node* node) {
    while (node && node->category != roles::recompute) node = node->parent;
    return node;
}

// Their operators are never seen.
void mark_compiled_graphs(Profile& profile) {
    for (Entry& entry : profile.entries)
        if (entry.category != none && profile.categories[entry.category] == roles::compiled)
            add_figure(entry.measure.figures, {groups::uncounted, std::string(roles::compiled), 1});
}

class WorkCollector final : public Collector {
  public:
    void add(uint64_t thread, const Node& node, const Figures& figures) {
        const std::lock_guard lock(mutex_);
        if (stopped_) return;
        const uint32_t slot = all_.scopes.slot_for(thread, node, node.key);
        if (slot == none) return void(++all_.refused);
        add_figures(all_.scopes.slots[slot].value, figures);
        if (is_recomputed(&node)) return;
        for (const Figure& one : figures)
            if (one.group == groups::flops) all_.in_running_step[one.name] += one.value;
    }

    void end_step(const EndedStep& step) override {
        const std::lock_guard lock(mutex_);
        if (!step.is_recorded) all_.in_steps.clear();
        for (const auto& [kind, flops] : std::exchange(all_.in_running_step, {}))
            if (step.is_recorded) all_.in_steps[kind] += flops;
    }

    void forget_steps() override {
        const std::lock_guard lock(mutex_);
        for (const auto& [kind, flops] : std::exchange(all_.in_steps, {}))
            all_.in_running_step[kind] += flops;
    }

    std::shared_ptr<Collector> reset(Ticks) override {
        auto ended = std::make_shared<WorkCollector>();
        const std::lock_guard lock(mutex_);
        std::swap(all_, ended->all_);
        return ended;
    }

    void stop() override {
        const std::lock_guard lock(mutex_);
        stopped_ = true;
    }

    void add_to(Snapshot& snapshot) const override {
        const std::lock_guard lock(mutex_);
        if (snapshot.profile.threads.empty()) return;
        count_loss(snapshot.profile, Loss::work, all_.refused);
        all_.scopes.add_to(snapshot, [](Entry& entry, const Figures& figures) {
            entry.measure.figures = figures;
        });
        mark_compiled_graphs(snapshot.profile);
        for (const auto& [kind, flops] : all_.in_steps)
            add_figure(snapshot.resources().figures, {groups::flops_in_steps, kind, flops});
    }

  private:
    mutable std::mutex mutex_;
    bool stopped_ = false;
    struct {
        ScopeTable<Figures> scopes;
        std::map<std::string, double> in_steps, in_running_step;  // without recomputation
        uint64_t refused = 0;
    } all_;
};

SCOPELINE_AT_LOAD RegisterCollector
    work_kind([](const Options& options) -> std::shared_ptr<Collector> {
        return options.flops ? std::make_shared<WorkCollector>() : nullptr;
    });

template <class Action>
void with_recorder(Action action) {
    error_boundary([&] {
        if (Recorder* recorder = synced_recorder()) action(*recorder);
    });
}

}  // namespace

void begin_tally(WorkTally& tally) noexcept {
    with_recorder([&](Recorder& recorder) { tally.base = recorder.current.acquire()->key; });
}

void add_to_tally(WorkTally& tally, const Figures& figures) noexcept {
    with_recorder([&](Recorder& recorder) {
        std::vector<uint64_t> route;
        for (const Node* node = recorder.current; node->parent && node->key != tally.base;
             node = node->parent)
            route.insert(route.begin(), node->id);
        const auto known = std::find_if(tally.parts.rbegin(), tally.parts.rend(),
                                        [&](const auto& part) { return part.route == route; });
        if (known == tally.parts.rend()) return tally.parts.push_back({std::move(route), figures});
        add_figures(known->figures, figures);
    });
}

void add_tally(const WorkTally& tally) noexcept {
    with_recorder([&](Recorder& recorder) {
        for (const auto& [route, figures] : tally.parts) {
            const Node* node = recorder.current;
            for (const uint64_t id : route) {
                const Node* child = recorder.children.find(node, id);
                if (!child) break;
                node = child;
            }
            if (node->kind == Node::Kind::floor) continue;
            for (const auto& collector : recorder.collectors)
                if (auto* one = dynamic_cast<WorkCollector*>(collector.get());
                    one && one->view.shows(node->claim))
                    one->add(recorder.thread, *node, figures);
        }
    });
}

}  // namespace scopeline::detail
