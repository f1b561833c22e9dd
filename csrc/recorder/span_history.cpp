#include "recorder/span_history.hpp"

#include "base/limits.hpp"
#include "base/text.hpp"
#include "os/clock.hpp"

namespace scopeline::detail {
namespace {

size_t size_of(const SpanHistory& history) {
    size_t size = 1024 + history.spans.capacity() * sizeof(SpanCopy) +
                  history.scopes.capacity() * sizeof(SpanHistory::Scope);
    for (const SpanHistory::Name& name : history.names) size += 2 * sizeof name + name.bytes.size();
    return size;
}

// As intern_path(), but each node's name is copied once.
class NameCopier {
  public:
    explicit NameCopier(std::vector<SpanHistory::Name>& names) : names_(names) {}

    uint32_t position_of(const Node& node) {
        if (!node.parent) return none;
        if (const auto known = positions_.find(&node); known != positions_.end())
            return known->second;
        return positions_[&node] = copy(node);
    }

  private:
    uint32_t copy(const Node& node) {
        if (node.is_link)
            return along(node.trail, none,
                         [&](uint32_t above, const Trail& one) { return add(above, one.name); });
        const uint32_t above = position_of(*node.parent);
        return node.kind == Node::Kind::floor ? above : add(above, node.name);
    }

    uint32_t add(uint32_t above, std::string_view name) {
        names_.push_back({above, std::string(name)});
        return uint32_t(names_.size() - 1);
    }

    std::vector<SpanHistory::Name>& names_;
    std::unordered_map<const Node*, uint32_t> positions_;
};

}  // namespace

SpanHistory SpanHistory::of(const ThreadLog& log, Ticks since) {
    SpanHistory history = without_names(log, since);
    history.take_names_from(log);
    return history;
}

SpanHistory SpanHistory::without_names(const ThreadLog& log, Ticks since) {
    SpanHistory history{log.thread};
    bool is_all;
    history.spans = log.events.copy_since(since, is_all);
    if (!is_all) history.lost_until = history.spans.empty() ? now() : history.spans.front().end;
    return history;
}

void SpanHistory::take_names_from(const ThreadLog& log) {
    name = as_text(log.name);
    std::unordered_map<uint32_t, uint32_t> positions;  // by a node's index
    for (SpanCopy& span : spans)
        span.node = positions.try_emplace(span.node, uint32_t(positions.size())).first->second;
    scopes.resize(positions.size());
    NameCopier copier(names);
    for (const auto& [index, at] : positions) {
        const Node& node = log.tree.node_with(index);
        scopes[at] = {copier.position_of(node), node.claim,
                      node.outermost ? node.outermost->key : 0, node.outermost == &node,
                      node.is_automatic()};
    }
}

std::vector<uint32_t> SpanHistory::intern_in(Paths& paths) const {
    std::vector<uint32_t> numbers;
    for (const Name& one : names)
        numbers.push_back(
            paths.intern(one.above == none ? none : numbers[one.above], as_text(one.bytes)));
    return numbers;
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
