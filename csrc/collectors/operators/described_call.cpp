#include "collectors/operators/described_call.hpp"

#include "base/error_boundary.hpp"
#include "session/this_thread.hpp"

namespace scopeline::detail {
namespace {

// A call's node lives only as long as the recorder that it began in.
const Node* node_of(const DescribedCall& call) {
    const Recorder* recorder = own_recorder();
    return recorder ? recorder->node_at(call.place) : nullptr;
}

}  // namespace

DescribedCall begin_described(Owner owner) noexcept {
    const Recorder* recorder = own_recorder();
    if (!recorder) return {};
    Node* node = recorder->current;
    if (node->kind != Node::Kind::scope || (node->owner & ~slow_exit_bit) != owner) return {};
    DescribedCall call{recorder->place_of(*node), node->start};
    for_each_of_kind<OperatorCollector>(recorder->collectors, [&](const auto& one) {
        call.wants_sizes = call.wants_sizes || one.memory;
    });
    return call;
}

void end_described(DescribedCall& call, uint64_t inputs_key) noexcept {
    call.end = now();
    const Node* node = node_of(call);
    if (node && own_recorder()->current == node) own_recorder()->note_inputs(inputs_key);
}

NotedCall note_described(const DescribedCall& call, const DescriptionRef& description,
                         const std::vector<OutputSizes>& sizes) noexcept {
    return error_boundary([&] {
        NotedCall noted;
        const Node* node = node_of(call);
        if (!node) return noted;
        const Recorder* recorder = own_recorder();
        for_each_of_kind<OperatorCollector>(recorder->collectors, [&](auto& one) {
            if (node->is_automatic() && !one.is_automatic) return;
            std::string id =
                one.add({recorder->thread, *node, call.start, call.end, description, sizes});
            if (one.shapes && !id.empty())
                noted = {std::move(id), one.nanoseconds(ticks_between(call.start, call.end))};
        });
        return noted;
    });
}

DescriptionRef share_description(Description description) {
    return std::make_shared<KeyedDescription>(std::move(description));
}

}  // namespace scopeline::detail
