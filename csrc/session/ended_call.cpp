#include "session/ended_call.hpp"

#include "base/limits.hpp"
#include "base/text.hpp"
#include "profile/analysis/slow_calls.hpp"
#include "session/collector.hpp"
#include "session/this_thread.hpp"

namespace scopeline::detail {
namespace {

using HistoryRef = std::shared_ptr<const SpanHistory>;

// Picks one call's spans out of the threads' histories, each of which it gets latest first.
class Gathering {
  public:
    Paths paths;
    std::vector<Thread> threads;
    std::vector<Event> events;       // from the call's start
    std::vector<bool> is_automatic;  // by path

    // A guard's spans are known by their claim, and any other call's by its number.
    Gathering(uint64_t call, Claim claim, Ticks began)
        : call_(call), claim_(claim), began_(began) {}

    void add(const SpanHistory& history) {
        Stack& stack = stacks_[history.thread];
        std::vector<uint32_t> numbers;
        for (auto span = history.spans.rbegin(); span != history.spans.rend(); ++span) {
            const SpanHistory::Scope& scope = history.scopes[span->node];
            if (!belongs(*span, scope, stack)) continue;
            if (numbers.empty()) numbers = paths.intern_all(history.paths);
            if (stack.thread == none) {
                stack.thread = uint32_t(threads.size());
                threads.push_back({history.name});
            }
            is_automatic.resize(paths.size());
            is_automatic[numbers[scope.path]] = scope.is_automatic;
            events.push_back({int64_t(span->start - began_), int64_t(span->end - span->start),
                              numbers[scope.path], stack.thread, span->track & most_tracks,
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
        if (claim_) return scope.claim == claim_;
        if (!scope.outermost) return span.call == call_;
        if (!scope.is_outermost)
            return scope.outermost == stack.outermost && span.track == stack.track &&
                   !is_before(span.start, stack.start);
        if (span.call == call_) stack = {stack.thread, scope.outermost, span.track, span.start};
        return span.call == call_;
    }

    const uint64_t call_;
    const Claim claim_;
    const Ticks began_;
    std::unordered_map<uint64_t, Stack> stacks_;  // by thread
};

// Those that may hold a span since that time, each thread's latest first.
std::vector<HistoryRef> histories_since(Ticks time, const Recorder& own,
                                        std::optional<Ticks>& lost_until) {
    Recorders others;
    std::vector<HistoryRef> ended;
    {
        Registry& shared = registry();
        const std::lock_guard lock(shared.mutex);
        for (const auto& log : shared.recorders)
            if (log->shares_calls && log.get() != &own) others.push_back(log);
        for (const HistoryRef& one : shared.histories.kept)
            if (!is_before(one->spans.back().end, time)) ended.push_back(one);
        lost_until = shared.histories.lost_until;
    }
    std::vector<HistoryRef> all{std::make_shared<SpanHistory>(SpanHistory::of(own, time))};
    for (const auto& log : others)
        all.push_back(std::make_shared<SpanHistory>(SpanHistory::of(*log, time)));
    all.insert(all.end(), ended.rbegin(), ended.rend());
    for (const HistoryRef& one : all)
        if (one->lost_until && (!lost_until || is_before(*lost_until, *one->lost_until)))
            lost_until = one->lost_until;
    return all;
}

std::string shortened(std::string_view text) {
    size_t length = std::min(text.size(), limits::tag_bytes);
    while (length > 0 && length < text.size() && (text[length] & 0xc0) == 0x80) --length;
    return as_text(text.substr(0, length)) + (length < text.size() ? "..." : "");
}

uint64_t key_for_tags(const Frame& frame) { return frame.leads ? frame.leads : frame.mark.call; }

}  // namespace

EndedCall::EndedCall(const Recorder& recorder, const Frame& frame, Ticks end)
    : node(*frame.node),
      began(frame.mark.began),
      duration(frame.carried + ticks_between(frame.start, end)),
      recorder_(recorder),
      call_(frame.mark.call) {
    const std::lock_guard lock(registry().mutex);
    tags_ = registry().tags.take(key_for_tags(frame));
}

SlowCall EndedCall::with_tags() const {
    SlowCall call;
    Paths paths;
    call.names = names_along(paths, intern_path(paths, node));
    call.duration = int64_t(duration);
    call.tags = tags_;
    return call;
}

const SlowCall& EndedCall::with_tree() {
    if (with_tree_) return *with_tree_;
    SlowCall call = with_tags();
    Gathering found(call_, node.is_guard ? node.claim : 0, began);
    std::optional<Ticks> lost_until;
    for (const HistoryRef& history : histories_since(began, recorder_, lost_until))
        found.add(*history);
    std::reverse(found.events.begin(), found.events.end());
    call.is_partial = lost_until && !is_before(*lost_until, began);

    const uint32_t root = intern_path(found.paths, node);
    found.is_automatic.resize(found.paths.size());
    tally_events(call, {found.paths, found.threads, root, &found.is_automatic},
                 std::move(found.events), call.is_partial ? int64_t(*lost_until - began) : 0);
    return with_tree_.emplace(std::move(call));
}

void report_ended_call(Recorder& recorder, const Frame& frame, Ticks end) noexcept {
    Node* node = frame.node;
    if (!node || (node->outermost != node && !node->is_guard)) return;
    error_boundary([&] {
        EndedCall call(recorder, frame, end);
        Ticks unreported = UINT64_MAX;
        for (const auto& collector : recorder.collectors)
            if (collector->view.shows(node->claim))
                unreported = std::min(unreported, collector->end_call(call));
        node->limit_usual(unreported);
    });
}

void keep_history(const Recorder& recorder, bool thread_goes_on) noexcept {
    if (!thread_goes_on && !recorder.shares_calls) return;
    error_boundary([&] {
        auto history = std::make_shared<SpanHistory>(SpanHistory::of(recorder, recorder.born));
        const std::lock_guard lock(registry().mutex);
        registry().histories.add(std::move(history));
    });
}

void add_tags(Tags tags) noexcept {
    error_boundary([&] {
        for (Tag& tag : tags) tag = {shortened(tag.name), shortened(tag.value), tag.is_literal};
        Recorder* recorder = synced_recorder();
        if (!recorder) return;
        const Node& node = *recorder->current;
        if (node.outermost) recorder->mark(*node.outermost);
        const uint64_t call = recorder->call_at(node);
        uint64_t guard = guard_of(node.claim);
        if (node.claim != claim_on_scopes(guard) || !recorder->is_open(guard)) guard = 0;

        const std::lock_guard lock(registry().mutex);
        CallTags& all = registry().tags;
        for (const Tag& tag : tags) {
            const bool is_on_call = call && all.set(call, tag, false);
            const bool is_on_guard = guard && all.set(guard, tag, call != 0);
            if (!is_on_call && !is_on_guard) recorder->count(Loss::tags);
        }
    });
}

}  // namespace scopeline::detail
