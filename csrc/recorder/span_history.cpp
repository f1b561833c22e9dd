#include "recorder/span_history.hpp"

#include "base/limits.hpp"
#include "base/text.hpp"
#include "os/clock.hpp"

namespace scopeline::detail {
namespace {

size_t size_of(const SpanHistory& history) {
    constexpr size_t fixed = 1024, for_each_path = 192;
    return fixed + history.spans.capacity() * sizeof(SpanCopy) + history.paths.name_bytes() +
           history.paths.size() * for_each_path +
           history.scopes.capacity() * sizeof(SpanHistory::Scope);
}

}  // namespace

SpanHistory SpanHistory::of(const ThreadLog& log, Ticks since) {
    SpanHistory history{log.thread, as_text(log.name)};
    bool is_all;
    history.spans = log.events.copy_since(since, is_all);
    if (!is_all) history.lost_until = history.spans.empty() ? now() : history.spans.front().end;

    std::unordered_map<uint32_t, uint32_t> positions;  // by a node's index
    for (SpanCopy& span : history.spans)
        span.node = positions.try_emplace(span.node, uint32_t(positions.size())).first->second;
    history.scopes.resize(positions.size());
    for (const auto& [index, at] : positions) {
        const Node& node = log.tree.node_with(index);
        history.scopes[at] = {intern_path(history.paths, node), node.claim,
                              node.outermost ? node.outermost->key : 0, node.outermost == &node,
                              node.is_automatic()};
    }
    return history;
}

void EndedHistories::add(HistoryRef history) {
    if (history->spans.empty()) return;
    bytes += size_of(*kept.emplace_back(std::move(history)));
    for (; bytes > limits::ended_history_bytes; kept.pop_front()) {
        const Ticks end = kept.front()->spans.back().end;
        if (!lost_until || is_before(*lost_until, end)) lost_until = end;
        bytes -= size_of(*kept.front());
    }
}

}  // namespace scopeline::detail
