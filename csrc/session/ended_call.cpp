#include "session/ended_call.hpp"

#include "base/limits.hpp"
#include "base/text.hpp"
#include "session/collector.hpp"
#include "session/this_thread.hpp"

namespace scopeline::detail {
namespace {

std::string shortened(std::string_view text) {
    size_t length = std::min(text.size(), limits::tag_bytes);
    while (length > 0 && length < text.size() && (text[length] & 0xc0) == 0x80) --length;
    return as_text(text.substr(0, length)) + (length < text.size() ? "..." : "");
}

}  // namespace

EndedCall::EndedCall(Recorder& its_recorder, const Frame& frame, Ticks end)
    : recorder(its_recorder),
      node(*frame.node),
      key{frame.mark.call, node.is_guard ? node.claim : 0, frame.mark.began,
          frame.start + ticks_between(frame.start, end)},
      duration(frame.carried + ticks_between(frame.start, end)) {
    const std::lock_guard lock(registry().mutex);
    tags = registry().tags.take(frame.leads ? frame.leads : frame.mark.call);
}

std::vector<std::string> EndedCall::names() const {
    return along(node, std::vector<std::string>(), [](auto above, std::string_view name) {
        above.push_back(as_text(name));
        return above;
    });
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

void report_calls_ended_elsewhere(Recorder& recorder) {
    for (const auto& [frame, end] : recorder.finish_calls_ended_elsewhere())
        report_ended_call(recorder, frame, end);
}

void add_tags(Tags tags) noexcept {
    error_boundary([&] {
        for (Tag& tag : tags) tag = {shortened(tag.name), shortened(tag.value), tag.is_literal};
        Recorder* recorder = synced_recorder();
        if (!recorder) return;
        const Node& node = *recorder->current;
        if (node.outermost) recorder->mark(*node.outermost);
        const uint64_t call = recorder->call_at(node);
        if (call && !node.outermost) Recorder::has_tags_from_elsewhere = true;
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
