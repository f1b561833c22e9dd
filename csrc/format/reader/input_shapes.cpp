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

// A search is far quicker than parsing all the arguments again.
std::string_view list_under(std::string_view arguments, std::string_view key) {
    const size_t at = arguments.find(key);
    if (at == arguments.npos) return {};
    Cursor cursor(arguments.data() + at + key.size());
    std::string_view list;
    return cursor.take(':') && cursor.peek() == '[' && cursor.value(list) ? list : "";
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
    const std::string_view dims = list_under(event.args, R"(Input Dims")");
    if (dims.empty()) return none;
    // Other operators' settings, such as a slice's bounds, seldom repeat.
    const bool needs_settings = event.name.find("conv") != event.name.npos;
    scratch_.assign("[").append(dims);
    for (const std::string_view list :
         {list_under(event.args, R"(Input type")"),
          needs_settings ? list_under(event.args, R"(Concrete Inputs")") : ""})
        scratch_.append(",").append(list.empty() ? "[]" : list);
    scratch_ += ']';
    if (spellings_.size() < limits::shapes && scratch_.size() <= longest_spelling)
        return spellings_.intern(scratch_);
    return std::min(spellings_.find(scratch_), other_shapes);
}

std::optional<Description> InputShapes::description_of(uint32_t shape,
                                                       const std::string& device) const {
    if (shape == other_shapes) return std::nullopt;
    const std::string text = std::string(spellings_[shape]).append(cursor_padding, '\0');
    std::vector<std::string_view> lists = items_in(text);
    lists.resize(3);
    const auto dims = items_in(lists[0]), types = items_in(lists[1]), settings = items_in(lists[2]);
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
