#include "profile/analysis/operator_rows.hpp"

#include "base/text.hpp"

namespace scopeline::detail {
namespace {

// Adds up the entries that have the same operator path and label.
template <class Item, class Label, class Merge>
std::vector<Item> merged_by(const OperatorDetails& details, const std::vector<Item>& entries,
                            Label label, Merge merge) {
    std::map<std::pair<uint32_t, std::string>, size_t> positions;
    std::vector<Item> rows;
    for (const Item& entry : entries) {
        const auto [at, added] =
            positions.try_emplace({details.operators[entry.owner].path, label(entry)}, rows.size());
        if (added)
            rows.push_back(entry);
        else
            merge(rows[at->second], entry);
    }
    return rows;
}

void append_arrays(std::string& out, const char* role, const std::vector<ArrayInfo>& arrays) {
    for (size_t at = 0; at < arrays.size(); ++at) {
        out += formatted("%s %zu: Tensor ", role, at) + printable(arrays[at].name) + " of type " +
               printable(arrays[at].dtype) + ". Dims: (";
        for (int64_t dim : arrays[at].dims) out += std::to_string(dim) + ',';
        out += "):\n";
    }
}

}  // namespace

std::vector<ShapeEntry> shape_rows(const Profile& profile) {
    const OperatorDetails& details = profile.details;
    return merged_by(
        details, details.shapes,
        [&](const ShapeEntry& entry) {
            if (entry.description == none) return std::string(overflow_name);
            return details.operators[entry.owner].type + ' ' +
                   arrays_text(details.descriptions[entry.description].inputs);
        },
        [](ShapeEntry& row, const ShapeEntry& entry) {
            row.host.merge(entry.host);
            row.gpu.merge(entry.gpu);
        });
}

std::vector<MemoryEntry> memory_rows(const Profile& profile) {
    return merged_by(
        profile.details, profile.details.memory,
        [](const MemoryEntry& entry) { return entry.placement; },
        [](MemoryEntry& row, const MemoryEntry& entry) {
            row.merge_later(entry.calls, entry.largest, entry.latest);
        });
}

std::string memory_key(const Profile& profile, const MemoryEntry& entry) {
    return entry.placement + '_' +
           profile.paths.joined(profile.details.operators[entry.owner].path);
}

std::string shape_text(const ArrayInfo& array) {
    std::string text = array.dtype + '[';
    for (size_t at = 0; at < array.dims.size(); ++at)
        text += (at ? "," : "") + (array.dims[at] < 0 ? "?" : std::to_string(array.dims[at]));
    return text + (array.device.empty() || array.device == "cpu" ? "]" : "] " + array.device);
}

std::string arrays_text(const std::vector<ArrayInfo>& arrays) {
    std::string text;
    for (const ArrayInfo& array : arrays)
        text += (text.empty() ? "" : ", ") + array.name + ": " + shape_text(array);
    return text;
}

std::string caffe2_block(const std::string& type, const std::string& id,
                         const Description& description, int64_t duration) {
    std::string out =
        "--------- Starting operator " + printable(type) + " op#" + printable(id) + " ---------\n";
    append_arrays(out, "Input", description.inputs);
    for (size_t at = 0; at < description.arguments.size(); ++at)
        out += formatted("Argument %zu: ", at) + printable(description.arguments[at].name) + ": " +
               printable(description.arguments[at].value) + '\n';
    append_arrays(out, "Output", description.outputs);
    return out + "--------- Finished operator " + printable(type) +
           formatted(" in %g ms ---------", double(duration) / 1e6);
}

}  // namespace scopeline::detail
