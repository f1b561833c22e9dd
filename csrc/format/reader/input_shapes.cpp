#include "format/reader/input_shapes.hpp"

#include "base/limits.hpp"
#include "format/reader/values.hpp"

namespace scopeline::detail {
namespace {

constexpr uint32_t other_shapes = none - 1;
constexpr size_t longest_spelling = 4096;

constexpr std::pair<std::string_view, const char*> dtypes[] = {
    {"float", "float32"},     {"double", "float64"},
    {"c10::Half", "float16"}, {"c10::BFloat16", "bfloat16"},
    {"long int", "int64"},    {"long", "int64"},
    {"int", "int32"},         {"short int", "int16"},
    {"signed char", "int8"},  {"unsigned char", "uint8"}};

struct InputLists {
    std::string_view dims, types;
};

// From the opening bracket after a key, to the last closing one before the next key. Searches are
// far quicker than parsing all the arguments again.
template <bool holds_strings>
std::string_view list_after(const char* key_end) {
    Cursor cursor(key_end);
    if (!cursor.take(':') || cursor.peek() != '[') return {};
    const char* end = first_where(cursor.at, [](const char* block) {
        const Block bytes = block_at(block);
        return (bytes == uint8_t(holds_strings ? ']' : '"')) | (bytes == '}') | (bytes == 0);
    });
    while (end > cursor.at && *end != ']') --end;
    if (end > cursor.at) return {cursor.at, size_t(end + 1 - cursor.at)};
    std::string_view odd;
    cursor.value(odd);
    return odd;
}

InputLists input_lists_in(std::string_view arguments) {
    constexpr std::string_view dims = R"(Input Dims")", types = R"(Input type")";
    InputLists lists;
    for (const char* at = arguments.data(); lists.dims.empty() || lists.types.empty(); ++at) {
        at = first_where(at, [](const char* block) {
            const Block bytes = block_at(block), later = block_at(block + 6);
            return ((bytes == 'I') & ((later == 'D') | (later == 't'))) | (bytes == '}');
        });
        if (at + 1 >= arguments.data() + arguments.size()) break;
        const std::string_view key(at, dims.size());
        if (key == dims) lists.dims = list_after<false>(at + key.size());
        if (key == types) lists.types = list_after<true>(at + key.size());
    }
    return lists;
}

std::string_view settings_in(std::string_view arguments) {
    const std::string_view list = member_of(arguments, "Concrete Inputs");
    return list.substr(0, 1) == "[" ? list : "";
}

// The list is in a cursor's text.
std::vector<std::string_view> items_in(std::string_view list) {
    std::vector<std::string_view> items;
    if (list.empty() || list.front() != '[') return items;
    Cursor cursor(list.data() + 1);
    for (std::string_view item; cursor.peek() != ']' && cursor.value(item); cursor.take(','))
        items.push_back(item);
    return items;
}

std::string dtype_for(const std::string& type) {
    for (const auto& [theirs, ours] : dtypes)
        if (type == theirs) return ours;
    return type.rfind("c10::", 0) == 0 ? type.substr(5) : type;
}

}  // namespace

uint32_t InputShapes::number_of(const RawEvent& event) {
    if (event.args.empty() || event.args.front() != '{') return none;
    const auto [dims, types] = input_lists_in(event.args);
    if (dims.empty()) return none;
    // Other operators' settings, such as a slice's bounds, seldom repeat.
    const bool needs_settings = event.name.find("conv") != event.name.npos;
    const std::string_view settings = needs_settings ? settings_in(event.args) : std::string_view();
    if (dims.size() + types.size() + settings.size() > longest_spelling) return other_shapes;
    const std::string_view spelling = joiner_(false, dims, types, settings);
    if (spellings_.size() < limits::shapes) return spellings_.intern(spelling);
    return std::min(spellings_.find(spelling), other_shapes);
}

std::optional<Description> InputShapes::description_of(uint32_t shape,
                                                       const std::string& device) const {
    if (shape == other_shapes) return std::nullopt;
    const std::string text = std::string(spellings_[shape]).append(cursor_padding, '\0');
    const char* next = text.c_str() + 1;
    const auto next_list = [&] {
        const std::string_view list = next;
        next += list.size() + 1;
        return items_in(list);
    };
    const auto dims = next_list(), types = next_list(), settings = next_list();
    Description description;
    for (size_t at = 0; at < dims.size(); ++at) {
        const std::string name = std::to_string(at);
        const std::string type = at < types.size() ? text_of(types[at]) : "?";
        if (const std::string value = at < settings.size() ? text_of(settings[at]) : "";
            !value.empty())
            description.arguments.push_back({name, value});
        if (type.empty() || type.rfind("Scalar", 0) == 0 || type == "GenericList") continue;
        ArrayInfo& array =
            description.inputs.emplace_back(ArrayInfo{name, dtype_for(type), device, {}});
        for (const std::string_view dim : items_in(dims[at]))
            array.dims.push_back(detail::number_of<int64_t>(dim).value_or(-1));
    }
    return description;
}

void add_input_shapes(Profile& profile, const TimesByShape& times,
                      const std::vector<std::string>& names, const InputShapes& shapes,
                      const std::string& device) {
    OperatorDetails& details = profile.details;
    std::unordered_map<uint32_t, uint32_t> descriptions;
    for (auto [key, entry] : std::map(times.begin(), times.end())) {
        const std::string& name = names[key >> 32];
        if (details.operators.empty() || details.operators.back().type != name)
            details.operators.push_back(
                {profile.paths.intern(none, name), name, std::to_string(details.operators.size())});
        const auto [known, added] = descriptions.try_emplace(uint32_t(key), none);
        if (auto description =
                added ? shapes.description_of(uint32_t(key), device) : std::nullopt) {
            known->second = uint32_t(details.descriptions.size());
            details.descriptions.push_back(std::move(*description));
        }
        entry.owner = uint32_t(details.operators.size() - 1);
        entry.description = known->second;
        details.shapes.push_back(entry);
    }
}

}  // namespace scopeline::detail
