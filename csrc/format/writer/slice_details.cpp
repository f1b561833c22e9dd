#include "format/writer/slice_details.hpp"

#include "format/writer/json_text.hpp"
#include "profile/analysis/operator_rows.hpp"

namespace scopeline::detail {
namespace {

template <class Item, class Text>
void append_group(std::string& out, const char* key, const std::vector<Item>& items, Text text) {
    if (items.empty()) return;
    out.append(",\"").append(key).append("\":");
    for (const Item& item : items) {
        out += &item == items.data() ? '{' : ',';
        append_string(out, item.name);
        out += ':';
        append_string(out, text(item));
    }
    out += '}';
}

}  // namespace

SliceDetails::SliceDetails(const Profile& profile) : details_(profile.details) {
    for (const OperatorCall& call : details_.calls)
        calls_[pair_key(call.thread, details_.operators[call.owner].path)].push_back(&call);
    for (auto& [key, calls] : calls_)
        std::sort(calls.begin(), calls.end(),
                  [](const auto* left, const auto* right) { return left->start < right->start; });
}

// The nearest: an ended thread's events were converted from ticks at a slightly different rate.
const OperatorCall* SliceDetails::call_of(const Event& event) const {
    const auto found = calls_.find(pair_key(event.thread, event.path));
    if (found == calls_.end() || event.stream != none || event.open) return nullptr;
    const auto& calls = found->second;
    const auto distance = [&](const OperatorCall* call) {
        return std::abs(call->start - event.start);
    };
    auto at = std::partition_point(calls.begin(), calls.end(),
                                   [&](const auto* call) { return call->start < event.start; });
    if (at == calls.end() || (at != calls.begin() && distance(at[-1]) < distance(*at))) --at;
    return distance(*at) <= event.duration / 2 ? *at : nullptr;
}

void SliceDetails::append(std::string& out, const Event& event) const {
    const OperatorCall* call = calls_.empty() ? nullptr : call_of(event);
    if (!call) return;
    const Description& description = details_.descriptions[call->description];
    out += R"(,"args":{"type":)";
    append_string(out, details_.operators[call->owner].type);
    out += R"(,"id":)";
    append_string(out, details_.operators[call->owner].id);
    append_group(out, "inputs", description.inputs, shape_text);
    append_group(out, "arguments", description.arguments,
                 [](const Argument& argument) { return argument.value; });
    append_group(out, "outputs", description.outputs, shape_text);
    out += '}';
}

}  // namespace scopeline::detail
