#include "os/environment.hpp"

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <string_view>

#include "base/error_boundary.hpp"
#include "base/text.hpp"
#include "os/standard_error.hpp"

namespace scopeline::detail {
namespace {

// Not strcasecmp(), which goes by the locale.
bool is_any_word(std::string_view text, std::initializer_list<std::string_view> words) {
    const auto same = [](char given, char lower) {
        return given == lower || (lower >= 'a' && given == lower - 'a' + 'A');
    };
    return std::any_of(words.begin(), words.end(), [&](std::string_view word) {
        return std::equal(text.begin(), text.end(), word.begin(), word.end(), same);
    });
}

}  // namespace

void ignore_variable(const char* variable, const char* valid) {
    error_boundary(
        [&] { warn_on_stderr(formatted("%s is ignored: it must be %s.", variable, valid)); });
}

bool is_switched_on(const char* variable, bool otherwise) {
    constexpr const char* blanks = " \t\r\n";  // as a file with Windows line ends leaves
    const char* value = std::getenv(variable);
    std::string_view text = value ? value : "";
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    text = text.substr(0, text.find_last_not_of(blanks) + 1);

    if (is_any_word(text, {"1", "true", "on", "yes"})) return true;
    if (is_any_word(text, {"0", "false", "off", "no"})) return false;
    if (!text.empty()) ignore_variable(variable, "0, false, off or no, or else 1, true, on or yes");
    return otherwise;
}

bool is_enabled() {
    static const bool enabled = is_switched_on("SCOPELINE", true);
    return enabled;
}

}  // namespace scopeline::detail
