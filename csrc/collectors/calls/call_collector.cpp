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
    return along(node, uint64_t{0}, [](uint64_t above, std::string_view name) {
        return mixed(above, hash_of_text(name));
    });
}

struct Kept {
    CallKey key;
    Ticks duration;
    Tags tags;
    std::shared_ptr<const SlowCall> tree;  // or only its scope's names
    bool is_pending;                       // its spans are still only in the threads' buffers
    // Most calls are soon outdone, so a tree is made of these only once it is asked for.
    std::shared_ptr<CallSpans> spans{};

    bool lacks_tree() const { return is_pending || spans; }

    SlowCall call() const {
        SlowCall whole = *tree;
        whole.duration = int64_t(duration);
        whole.tags = tags;
        return whole;
    }

    bool is_of(const CallKey& other) const {
        return key.number == other.number && key.end == other.end;
    }

    void make_tree() {
        tree = std::make_shared<SlowCall>(spans->with_tree(call(), key));
        spans.reset();
    }
};

struct Slowest {
    std::shared_ptr<SlowCall> named;  // has only the names
    std::vector<Kept> calls;          // slowest first
    Ticks longest_gathered = 0;

    Ticks least() const { return calls.size() < limits::slowest_calls ? 0 : calls.back().duration; }
    bool has_pending() const {
        return any_in(calls, [](const Kept& one) { return one.is_pending; });
    }

    // Null once it has been outdone.
    Kept* find(const CallKey& key) {
        for (Kept& one : calls)
            if (one.is_of(key)) return &one;
        return nullptr;
    }

    void add(const EndedCall& call, bool is_pending) {
        if (!named) {
            calls.reserve(limits::slowest_calls + 1);
            auto bare = std::make_shared<SlowCall>();
            bare->names = call.names();
            named = std::move(bare);
        }
        const auto is_quicker = [&](const Kept& one) { return one.duration < call.duration; };
        const auto place = std::find_if(calls.begin(), calls.end(), is_quicker);
        calls.insert(place, {call.key, call.duration, call.tags, named, is_pending});
        if (calls.size() > limits::slowest_calls) calls.pop_back();
    }
};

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
        Slowest& slowest = scopes_[scope];
        if (is_stopped_) return UINT64_MAX;
        if (const Ticks least = slowest.least(); !least || call.duration > least) {
            if (!is_own_guard) call.recorder.shares_calls = true;
            slowest.add(call, !is_own_guard);
        }
        // In a backlog each call is slower than the last, and few of their trees would stay.
        const bool stands_out =
            call.duration > slowest.longest_gathered + slowest.longest_gathered / 4;
        if (slowest.has_pending() && (stands_out || monotonic_time() >= paid_until_)) {
            gather(lock, scope, &call.recorder);
            return scopes_[scope].least();
        }
        return slowest.has_pending() ? 0 : slowest.least();
    }

    void settle() override { gather_all(); }

    std::shared_ptr<Collector> reset(Ticks) override {
        gather_all();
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
        gather_all();
        std::unique_lock lock(mutex_);
        const auto scopes = scopes_;
        lock.unlock();
        Profile& profile = snapshot.profile;
        const TimeScale& scale = snapshot.scale;
        for (const auto& [scope, slowest] : scopes)
            for (Kept kept : slowest.calls) {
                if (kept.spans) kept.make_tree();  // it has only just ended
                if (find_path(profile.paths, kept.tree->names) == none) continue;
                SlowCall& call = profile.slow_calls.emplace_back(kept.call());
                call.start = is_before(kept.key.began, scale.origin)
                                 ? -scale.duration(scale.origin - kept.key.began)
                                 : scale.position(kept.key.began);
                if (kept.is_pending) forget_tree(call);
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
    // These unlock meanwhile. Gathering may take 1% of the time, and a little more at first.
    // `own` is the calling thread's recorder, or null if the trees are needed now.
    void gather(std::unique_lock<std::mutex>& lock, uint64_t scope, Recorder* own) const {
        constexpr int64_t pause_for_cost = 100, credit = 1'000'000'000;
        const int64_t start = monotonic_time();
        if (copy_spans(lock, scope, own) > limits::spans_of_waiting_call || !own)
            make_trees(lock, scope, own ? limits::spans_of_waiting_call : 0);
        paid_until_ =
            std::max(paid_until_, start - credit) + pause_for_cost * (monotonic_time() - start);
    }

    // Of the calls that are pending. Returns the size of the largest copy.
    size_t copy_spans(std::unique_lock<std::mutex>& lock, uint64_t scope, Recorder* own) const {
        CallKey keys[limits::slowest_calls];
        size_t count = 0, largest = 0;
        for (const Kept& one : scopes_[scope].calls)
            if (one.is_pending) keys[count++] = one.key;
        while (count-- > 0) {
            lock.unlock();
            std::shared_ptr<CallSpans> spans = CallSpans::of(keys[count], own);
            lock.lock();
            Slowest& slowest = scopes_[scope];
            Kept* kept = slowest.find(keys[count]);
            if (!kept || !std::exchange(kept->is_pending, false)) continue;
            slowest.longest_gathered = std::max(slowest.longest_gathered, kept->duration);
            largest = std::max(largest, spans->size());
            kept->spans = std::move(spans);
        }
        return largest;
    }

    [[gnu::noinline]] void make_trees(std::unique_lock<std::mutex>& lock, uint64_t scope,
                                      size_t fewest_spans) const {
        std::vector<Kept> calls = scopes_[scope].calls;
        erase_where(
            calls, [&](const Kept& one) { return !one.spans || one.spans->size() < fewest_spans; });
        lock.unlock();
        for (Kept& one : calls) one.make_tree();
        lock.lock();
        for (Kept& one : calls)
            if (Kept* kept = scopes_[scope].find(one.key)) *kept = std::move(one);
    }

    void gather_all() const {
        std::unique_lock lock(mutex_);
        std::vector<uint64_t> pending;
        for (const auto& [scope, slowest] : scopes_)
            if (!is_stopped_ &&
                any_in(slowest.calls, [](const Kept& one) { return one.lacks_tree(); }))
                pending.push_back(scope);
        for (uint64_t scope : pending) gather(lock, scope, nullptr);
    }

    const bool is_automatic_;
    mutable std::mutex mutex_;
    mutable std::map<uint64_t, Slowest> scopes_;
    mutable int64_t paid_until_ = 0;
    bool is_stopped_ = false;
};

SCOPELINE_AT_LOAD RegisterCollector
    call_kind([](const Options& options) -> std::shared_ptr<Collector> {
        return std::make_shared<CallCollector>(options.automatic);
    });

}  // namespace
}  // namespace scopeline::detail
