#include "recorder/call_tags.hpp"

#include "base/limits.hpp"

namespace scopeline::detail {

bool CallTags::set(uint64_t call, const Tag& tag, bool passes_through) {
    auto known = by_call_.find(call);
    if (known == by_call_.end()) {
        if (calls_.size() == limits::tagged_calls) take(calls_.front().call);
        std::list<Tagged> added{{call}};
        known = by_call_.emplace(call, added.begin()).first;
        calls_.splice(calls_.end(), added);
    }
    Tagged& tagged = *known->second;
    size_t at = 0;
    while (at < tagged.tags.size() && tagged.tags[at].name != tag.name) ++at;
    if (at == limits::tags) return passes_through;
    if (at == tagged.tags.size()) tagged.tags.push_back(tag);
    if (!passes_through) {
        tagged.tags[at] = tag;
        tagged.own |= 1u << at;
    } else if (tagged.tags[at].value != tag.value) {
        tagged.disputed |= 1u << at;
    }
    return true;
}

Tags CallTags::take(uint64_t call) {
    const auto known = by_call_.find(call);
    if (known == by_call_.end()) return {};
    Tagged tagged = std::move(*known->second);
    calls_.erase(known->second);
    by_call_.erase(known);
    for (size_t at = tagged.tags.size(); at-- > 0;)
        if ((tagged.disputed & ~tagged.own) >> at & 1)
            tagged.tags.erase(tagged.tags.begin() + ptrdiff_t(at));
    return std::move(tagged.tags);
}

}  // namespace scopeline::detail
