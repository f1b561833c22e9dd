// The category of a scope that an observer opened: its role, a comma, and its class or type.
// Saved files hold these words.
#pragma once

#include <string_view>

namespace scopeline::detail {

namespace roles {
constexpr std::string_view module = "module";
constexpr std::string_view backward = "backward";
constexpr std::string_view recompute = "recompute";
constexpr std::string_view unattributed = "unattributed";
constexpr std::string_view function = "operator";
constexpr std::string_view compiled = "torch.compile";
constexpr std::string_view phase = "phase";
}  // namespace roles

constexpr std::string_view collection_category = "phase,gc";
constexpr std::string_view communication_category = "phase,communication";

inline std::string_view role_in(std::string_view category) {
    return category.substr(0, category.find(','));
}

inline std::string_view type_in(std::string_view category) {
    const size_t comma = category.find(',');
    return comma == std::string_view::npos ? "" : category.substr(comma + 1);
}

}  // namespace scopeline::detail
