#include "profile/operators.hpp"

#include "profile/spans.hpp"

namespace scopeline::detail {
namespace {

constexpr size_t most_outputs = 64;

int64_t saturated_sum(int64_t left, int64_t right) {
    return std::min(std::max<int64_t>(left, 0) + std::min(right, longest_time), longest_time);
}

bool any_on_device(const std::vector<ArrayInfo>& arrays) {
    return any_in(arrays, [](const ArrayInfo& array) {
        return !array.device.empty() && array.device != "cpu" && array.device != "meta";
    });
}

}  // namespace

OutputSizes OutputSizes::of_batch(int64_t real, int64_t reserved, int64_t samples) {
    const auto each = [&](int64_t bytes) {
        return samples > 0 ? bytes / samples + (bytes % samples > 0) : 0;
    };
    return {real, reserved, each(real), each(reserved)};
}

void OutputSizes::add_sample(int64_t sample_real, int64_t sample_reserved) {
    real = saturated_sum(real, sample_real);
    reserved = saturated_sum(reserved, sample_reserved);
    max_real = std::max(max_real, sample_real);
    max_reserved = std::max(max_reserved, sample_reserved);
}

void OutputSizes::keep_largest(const OutputSizes& other) {
    real = std::max(real, other.real);
    reserved = std::max(reserved, other.reserved);
    max_real = std::max(max_real, other.max_real);
    max_reserved = std::max(max_reserved, other.max_reserved);
}

void MemoryEntry::merge_later(uint64_t more_calls, const std::vector<OutputSizes>& other_largest,
                              const std::vector<OutputSizes>& other_latest) {
    latest.clear();
    for (size_t at = 0; at < other_largest.size(); ++at) {
        // A dict's keys come and go, as a model's loss does with its labels.
        const std::string& name = other_largest[at].name;
        size_t slot = 0;
        for (size_t unnamed = 0; slot < largest.size(); ++slot)
            if (largest[slot].name == name && (!name.empty() || unnamed++ == at)) break;
        if (slot == most_outputs) continue;
        if (slot == largest.size()) largest.emplace_back().name = name;
        largest[slot].keep_largest(other_largest[at]);
        latest.resize(largest.size());
        if (at < other_latest.size()) latest[slot] = other_latest[at];
    }
    calls += more_calls;
}

void OperatorDetails::append(OperatorDetails part, const std::vector<uint32_t>& paths,
                             uint32_t first_thread, int64_t shift) {
    const auto first_owner = uint32_t(operators.size()),
               first_description = uint32_t(descriptions.size());
    const auto move_all = [](auto& from, auto& to, auto renumber) {
        for (auto& item : from) renumber(to.emplace_back(std::move(item)));
    };
    move_all(part.operators, operators, [&](Operator& item) { item.path = paths[item.path]; });
    move_all(part.descriptions, descriptions, [](Description&) {});
    move_all(part.memory, memory, [&](MemoryEntry& item) { item.owner += first_owner; });
    move_all(part.shapes, shapes, [&](ShapeEntry& item) {
        item.owner += first_owner;
        if (item.description != none) item.description += first_description;
    });
    move_all(part.calls, calls, [&](OperatorCall& item) {
        item.owner += first_owner;
        item.description += first_description;
        item.thread += first_thread;
        add_time(item.start, shift);
    });
}

bool OperatorDetails::is_valid(size_t paths, size_t threads) const {
    const auto all = [](const auto& items, auto holds) {
        return std::all_of(items.begin(), items.end(), holds);
    };
    return all(operators, [&](const Operator& item) { return item.path < paths; }) &&
           all(memory, [&](const MemoryEntry& item) { return item.owner < operators.size(); }) &&
           all(shapes,
               [&](const ShapeEntry& item) {
                   return item.owner < operators.size() &&
                          (item.description == none || item.description < descriptions.size());
               }) &&
           all(calls, [&](const OperatorCall& item) {
               return item.owner < operators.size() && item.description < descriptions.size() &&
                      item.thread < threads && item.start >= 0 && item.duration >= 0;
           });
}

const char* placement_of(const Description& description) {
    if (any_on_device(description.inputs)) return "GPU";
    if (!any_on_device(description.outputs)) return "CPU";
    return description.inputs.empty() ? "GPU" : "MIXED";
}

}  // namespace scopeline::detail
