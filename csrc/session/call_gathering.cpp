#include "session/call_gathering.hpp"

#include "base/error_boundary.hpp"
#include "profile/analysis/slow_calls.hpp"
#include "profile/lists.hpp"
#include "recorder/registry.hpp"

namespace scopeline::detail {
namespace {

// Picks one call's spans out of the threads' histories, each of which it gets latest first.
class Gathering {
  public:
    Paths paths;
    std::vector<Thread> threads;
    std::vector<Event> events;       // from the call's start
    std::vector<bool> is_automatic;  // by path

    explicit Gathering(const CallKey& key) : key_(key) {}

    void add(const SpanHistory& history) {
        Stack& stack = stacks_[history.thread];
        std::vector<uint32_t> numbers;
        for (auto span = history.spans.rbegin(); span != history.spans.rend(); ++span) {
            const SpanHistory::Scope& scope = history.scopes[span->node];
            if (is_before(key_.end, span->end) || !belongs(*span, scope, stack)) continue;
            if (numbers.empty()) numbers = history.intern_in(paths);
            if (stack.thread == none) {
                stack.thread = uint32_t(threads.size());
                threads.push_back({history.name});
            }
            is_automatic.resize(paths.size());
            is_automatic[numbers[scope.name]] = scope.is_automatic;
            events.push_back({int64_t(span->start - key_.began), int64_t(span->end - span->start),
                              numbers[scope.name], stack.thread, span->track & most_tracks,
                              span->is_piece});
        }
    }

  private:
    struct Stack {
        uint32_t thread = none;
        uint64_t outermost =
            0;  // the rest is of that call's own span, which ends after its scopes'
        uint32_t track = 0;
        Ticks start = 0;
    };

    bool belongs(const SpanCopy& span, const SpanHistory::Scope& scope, Stack& stack) const {
        if (key_.claim) return scope.claim == key_.claim;
        if (!scope.outermost) return span.call == key_.number;
        if (!scope.is_outermost)
            return scope.outermost == stack.outermost && span.track == stack.track &&
                   !is_before(span.start, stack.start);
        if (span.call == key_.number)
            stack = {stack.thread, scope.outermost, span.track, span.start};
        return span.call == key_.number;
    }

    const CallKey key_;
    std::unordered_map<uint64_t, Stack> stacks_;  // by thread
};

// Those that may hold a span since that time, each thread's latest first.
std::vector<HistoryRef> histories_since(Ticks time, const Recorder* except,
                                        std::optional<Ticks>& lost_until) {
    Registry& shared = registry();
    Recorders live;
    std::vector<HistoryRef> ended, all;
    std::unique_lock lock(shared.mutex);
    for (const auto& log : shared.recorders)
        if (log->shares_calls && log.get() != except) live.push_back(log);
    for (const HistoryRef& one : shared.histories.kept)
        if (!is_before(one->spans.back().end, time)) ended.push_back(one);
    lost_until = shared.histories.lost_until;
    if (live.empty() && ended.empty()) return all;
    lock.unlock();
    for (const auto& log : live)
        all.push_back(std::make_shared<SpanHistory>(SpanHistory::of(*log, time)));

    // One that has ended meanwhile may have let go of its buffer.
    lock.lock();
    for (size_t at = 0; at < live.size(); ++at)
        if (HistoryRef last = live[at]->last_history.lock()) all[at] = std::move(last);
    lost_until = shared.histories.lost_until;
    lock.unlock();

    all.insert(all.end(), ended.rbegin(), ended.rend());
    return all;
}

}  // namespace

class CallSpans::Unnamed {
  public:
    explicit Unnamed(Recorder&) {}
    ~Unnamed() {
        for (const auto& weak : all_)
            if (const auto spans = weak.lock()) error_boundary([&] { spans->name_own_spans(); });
    }

    void add(const std::shared_ptr<CallSpans>& spans) {
        if (all_.size() == all_.capacity()) {
            erase_where(all_, [](const auto& weak) { return weak.expired(); });
            all_.reserve(2 * all_.size() + 16);
        }
        all_.push_back(spans);
    }

  private:
    std::vector<std::weak_ptr<CallSpans>> all_;
};

std::shared_ptr<CallSpans> CallSpans::of(const CallKey& key, Recorder* own) {
    auto spans = std::make_shared<CallSpans>();
    const auto count = [&](const SpanHistory& one) {
        std::optional<Ticks>& lost = spans->lost_until_;
        if (one.lost_until && (!lost || is_before(*lost, *one.lost_until))) lost = one.lost_until;
        spans->size_ += one.spans.size() + 1;
    };
    spans->others_ = histories_since(key.began, own, spans->lost_until_);
    for (const HistoryRef& one : spans->others_) count(*one);
    if (own && own->shares_calls) {
        own->state_for<Unnamed>().add(spans);
        spans->own_ = SpanHistory::without_names(*own, key.began);
        spans->unnamed_from_ = own;
        count(spans->own_);
    }
    return spans;
}

void CallSpans::name_own_spans() {
    const std::lock_guard lock(naming_);
    if (!unnamed_from_) return;
    // Without the memory for it, they are lost.
    SpanHistory named = std::exchange(own_, {});
    named.take_names_from(*std::exchange(unnamed_from_, nullptr));
    own_ = std::move(named);
}

SlowCall CallSpans::with_tree(SlowCall call, const CallKey& key) {
    name_own_spans();
    Gathering found(key);
    found.add(own_);
    for (const HistoryRef& history : others_) found.add(*history);
    std::reverse(found.events.begin(), found.events.end());
    call.is_partial = lost_until_ && !is_before(*lost_until_, key.began);

    uint32_t root = none;
    for (const std::string& name : call.names) root = found.paths.intern(root, name);
    found.is_automatic.resize(found.paths.size());
    tally_events(call, {found.paths, found.threads, root, &found.is_automatic},
                 std::move(found.events), call.is_partial ? int64_t(*lost_until_ - key.began) : 0);
    const auto is_root = [](const Entry& entry) { return entry.path == 0; };
    if (std::none_of(call.entries.begin(), call.entries.end(), is_root)) forget_tree(call);
    return call;
}

}  // namespace scopeline::detail
