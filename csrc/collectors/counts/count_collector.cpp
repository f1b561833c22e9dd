#include "collectors/counts/count_collector.hpp"

#include <list>
#include <mutex>
#include <unordered_set>

#include "session/scope_table.hpp"
#include "session/this_thread.hpp"

namespace scopeline::detail {
namespace {

// One name at one node. Only that node's thread adds to it, and takes no lock to do so.
struct CountCell {
    const Node* node;
    std::string name;
    Relaxed<double> total{};
    Relaxed<uint64_t> calls{};
    double total_reported = 0;  // by a reset, which the thread had yet to hear of
    uint64_t calls_reported = 0;
};

struct ThreadCells {
    uint64_t thread;
    std::unordered_map<uint64_t, CountCell> by_key;
};

class CountTotals {
  public:
    uint64_t refused = 0;

    // False past a cap.
    bool add(uint64_t thread, const Node& node, const std::string& name, double amount,
             uint64_t calls) {
        if (!names_.count(name) && names_.size() >= limits::count_names) return false;
        const uint32_t slot =
            scopes_.slot_for(thread, node, node.key, figures_ >= limits::counts / 2);
        if (slot == none) return false;
        Counted& counted = scopes_.slots[slot].value;
        const Figure figure{counts_group, name, amount};
        if (!find_figure(counted.figures, figure)) {
            if (figures_ >= limits::counts || bytes_ + name.size() > limits::finished_name_bytes)
                return false;
            names_.insert(name);
            ++figures_, bytes_ += name.size();
        }
        add_figure(counted.figures, figure);
        counted.calls += calls;
        return true;
    }

    void add_unreported(ThreadCells& cells, bool is_report) {
        for (auto& [key, cell] : cells.by_key) {
            const uint64_t calls = cell.calls.acquire();
            const double total = cell.total;
            const uint64_t more = calls - cell.calls_reported;
            if (more > 0 &&
                !add(cells.thread, *cell.node, cell.name, total - cell.total_reported, more))
                refused += more;
            if (more > 0 && is_report) cell.total_reported = total, cell.calls_reported = calls;
        }
    }

    void add_to(Snapshot& snapshot) const {
        Profile& profile = snapshot.profile;
        count_loss(profile, Loss::counts, refused);
        if (scopes_.slots.empty()) return;
        // A thread's first scope may have begun just as a reset did, and be in the next period.
        if (profile.threads.empty()) {
            snapshot.serials.push_back(other_threads);
            profile.threads.push_back({other_threads_name, 0, false});
        }
        std::unordered_set<uint64_t> unrecorded;
        for (const Entry& entry : profile.entries)
            if (entry.predates) unrecorded.insert(pair_key(entry.thread, entry.path));
        scopes_.add_to(snapshot, [&](Entry& entry, const Counted& counted) {
            entry.measure.figures = counted.figures;
            if (unrecorded.count(pair_key(entry.thread, entry.path)))
                count_loss(profile, Loss::unscoped_counts, counted.calls);
        });
    }

  private:
    struct Counted {
        Figures figures;
        uint64_t calls = 0;
    };

    ScopeTable<Counted> scopes_;
    std::unordered_set<std::string> names_;
    size_t figures_ = 0, bytes_ = 0;
};

class CountCollector final : public Collector {
  public:
    using Cells = std::list<ThreadCells>::iterator;

    std::shared_ptr<Collector> reset(Ticks) override {
        auto ended = std::make_shared<CountCollector>();
        const std::lock_guard lock(mutex_);
        if (!stopped_) report_cells();
        std::swap(totals_, ended->totals_);
        return ended;
    }

    void stop() override {
        const std::lock_guard lock(mutex_);
        stopped_ = true;
        report_cells();
    }

    void add_to(Snapshot& snapshot) const override {
        std::unique_lock lock(mutex_);
        CountTotals totals = totals_;
        if (!stopped_)
            for (ThreadCells& cells : threads_) totals.add_unreported(cells, false);
        lock.unlock();
        totals.add_to(snapshot);
    }

    // The rest is for the thread that counts.
    Cells join(uint64_t thread) {
        const std::lock_guard lock(mutex_);
        return threads_.insert(threads_.end(), {thread, {}});
    }

    void leave(Cells cells) noexcept {
        const std::lock_guard lock(mutex_);
        if (!stopped_) error_boundary([&] { totals_.add_unreported(*cells, false); });
        threads_.erase(cells);
    }

    // Null past a cap.
    [[gnu::noinline]] CountCell* new_cell(Cells cells, uint64_t key, const Node& node,
                                          std::string_view given) {
        std::string name = as_text(given);
        const std::lock_guard lock(mutex_);
        if (stopped_) return nullptr;
        if (!totals_.add(cells->thread, node, name, 0, 0)) return ++totals_.refused, nullptr;
        CountCell& cell = cells->by_key[key];
        cell.node = &node;
        cell.name = std::move(name);
        return &cell;
    }

  private:
    void report_cells() {
        for (ThreadCells& cells : threads_) totals_.add_unreported(cells, true);
    }

    mutable std::mutex mutex_;
    mutable std::list<ThreadCells> threads_;
    CountTotals totals_;
    bool stopped_ = false;
};

class CountingThread {
  public:
    explicit CountingThread(const Recorder& recorder) {
        sessions_.reserve(recorder.collectors.size());
        for_each_of_kind<CountCollector>(recorder.collectors, [&](CountCollector& collector) {
            error_boundary([&] {
                sessions_.push_back(
                    {{collector.shared_from_this(), &collector}, collector.join(recorder.thread)});
            });
        });
    }
    CountingThread(const CountingThread&) = delete;
    ~CountingThread() {
        for (const auto& [collector, cells] : sessions_) collector->leave(cells);
    }

    void add(const Node& node, uint64_t id, std::string_view name, double amount) {
        const uint64_t key = mixed(id, reinterpret_cast<uintptr_t>(&node));
        for (const auto& [collector, cells] : sessions_) {
            if (!collector->view.shows(node.claim)) continue;
            const auto known = cells->by_key.find(key);
            CountCell* cell = SCOPELINE_LIKELY(known != cells->by_key.end())
                                  ? &known->second
                                  : collector->new_cell(cells, key, node, name);
            if (!cell) continue;
            cell->total += amount;
            cell->calls.release(cell->calls + 1);
        }
    }

  private:
    std::vector<std::pair<std::shared_ptr<CountCollector>, CountCollector::Cells>> sessions_;
};

SCOPELINE_AT_LOAD RegisterCollector count_kind([](const Options&) -> std::shared_ptr<Collector> {
    return std::make_shared<CountCollector>();
});

}  // namespace

void add_count(uint64_t id, std::string_view name, double amount) noexcept {
    error_boundary([&] {
        Recorder* recorder = synced_recorder();
        if (!recorder) return;
        // A task or an errand that has no scope of its own open counts in its parent.
        const Node* node = recorder->current;
        while (node && node->kind == Node::Kind::floor && !node->trail) node = node->parent;
        if (name.empty() || !is_countable(amount)) return recorder->count(Loss::invalid_counts);
        if (!node) return recorder->count(Loss::unscoped_counts);
        recorder->state_for<CountingThread>().add(*node, id, name, amount);
    });
}

}  // namespace scopeline::detail
