#include "collectors/tensors/open_calls.hpp"

namespace scopeline::detail {

TensorCallRef OpenCalls::innermost(const Recorder& recorder, const GuardView& view) {
    const Node* node = recorder.current;
    return view.shows(node->claim) ? call_at(recorder, node) : nullptr;
}

TensorCallRef OpenCalls::call_at(const Recorder& recorder, const Node* node) {
    while (node != recorder.floor && node->kind == Node::Kind::floor) node = node->parent;
    if (node == recorder.floor) return nullptr;
    const uint32_t slot = scopes.slot_for(recorder.thread, *node, node->key);
    if (slot == none) return call_at(recorder, node->parent);
    for (const TensorCallRef& call : scopes.slots[slot].value.latest)
        if (call->start == node->start) return call;

    auto call = std::make_shared<TensorCall>(
        TensorCall{call_at(recorder, node->parent), slot, node->start});
    std::vector<TensorCallRef>& latest = scopes.slots[slot].value.latest;
    if (node->parked == 0) latest.clear();
    if (latest.size() == limits::waiting_calls) latest.erase(latest.begin());
    return latest.emplace_back(std::move(call));
}

void OpenCalls::take(TensorCall* call, bool on_gpu, int64_t bytes) {
    for (; call; call = call->caller.get()) {
        Peaks& peaks = scopes.slots[call->slot].value;
        peaks.taken[on_gpu] = std::max(peaks.taken[on_gpu], call->taken[on_gpu] += bytes);
        peaks.has_run = true;
    }
}

void OpenCalls::save(TensorCall* call, int64_t bytes) {
    for (; call; call = call->caller.get()) {
        Peaks& peaks = scopes.slots[call->slot].value;
        call->saved += bytes;
        if (bytes < 0) continue;
        peaks.saved = std::max(peaks.saved.value_or(0), call->saved);
        peaks.has_run = true;
    }
}

void OpenCalls::begin_anew() {
    for (auto& slot : scopes.slots) slot.value = {{}, {}, false, std::move(slot.value.latest)};
}

void OpenCalls::mark(uint64_t thread, uint64_t next_node, const TensorCallRef& call) {
    if (marks_.size() >= limits::marking_threads && !marks_.count(thread)) marks_.clear();
    std::deque<Mark>& marks = marks_[thread];
    if (!marks.empty() && marks.back().end == next_node) return;
    if (!marks.empty() && marks.back().call == call) return void(marks.back().end = next_node);
    marks.push_back({next_node, call});
    if (marks.size() <= limits::node_marks) return;
    marks.pop_front();
    marks.front().call = nullptr;  // it now stands for all earlier nodes
}

TensorCallRef OpenCalls::maker_of(uint64_t thread, uint64_t node) const {
    const auto marks = marks_.find(thread);
    if (marks == marks_.end()) return nullptr;
    const auto mark = std::partition_point(marks->second.begin(), marks->second.end(),
                                           [&](const Mark& one) { return one.end <= node; });
    return mark == marks->second.end() ? nullptr : mark->call;
}

}  // namespace scopeline::detail
