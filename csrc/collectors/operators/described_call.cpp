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
    const OperatorTables& tables = recorder->operator_tables;
    return {
        recorder->place_of(*node), node->start, 0,
        std::any_of(tables.begin(), tables.end(), [](const auto& table) { return table->memory; })};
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
        for (const auto& table : recorder->operator_tables) {
            std::string id =
                table->add({recorder->thread, *node, call.start, call.end, description, sizes});
            if (table->shapes && !id.empty())
                noted = {std::move(id), table->nanoseconds(ticks_between(call.start, call.end))};
        }
        return noted;
    });
}

DescriptionRef share_description(Description description) {
    return std::make_shared<KeyedDescription>(std::move(description));
}

}  // namespace scopeline::detail
