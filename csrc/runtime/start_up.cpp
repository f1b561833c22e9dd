// Starts the recordings that the environment asks for, as the library loads.
#include <sys/auxv.h>

#include <charconv>

#include "profile/text.hpp"
#include "runtime/following.hpp"
#include "runtime/harmless.hpp"

namespace scopeline::detail {
namespace {

void ignore(const char* variable, const char* valid) {
    write_to_stderr(
        formatted("scopeline: warning: %s is ignored: it must be %s.\n", variable, valid));
}

bool is_switched(const char* variable, const char* off, const char* on) {
    const std::string text = environment(variable);
    if (!text.empty() && text != off && text != on)
        ignore(variable, formatted("%s or %s", off, on).c_str());
    return text == on;
}

double chosen_interval() {
    const std::string text = environment("SCOPELINE_INTERVAL");
    const char* end = text.data() + text.size();
    double seconds = 0;
    // Not strtod(): the program may have set a locale with a decimal comma.
    const bool is_number = std::from_chars(text.data(), end, seconds).ptr == end;
    if (is_number && seconds >= shortest_interval && seconds <= longest_interval) return seconds;
    if (!text.empty()) ignore("SCOPELINE_INTERVAL", "a number of seconds from 0.001 to 1000000");
    return default_interval;
}

void record_from_start_up() {
    join_recordings(environment("SCOPELINE_PARENT"));
    const std::string folder = environment("SCOPELINE_OUTPUT");
    if (folder.empty() || records_in_background(folder)) return;
    SessionOptions options;
    options.gpu = is_switched("SCOPELINE_DEVICE", "cpu", "cuda");
    options.shapes = is_switched("SCOPELINE_SHAPES", "0", "1");
    options.memory = is_switched("SCOPELINE_MEMORY", "0", "1");
    try {
        start_in_background(options, {folder, chosen_interval()});
    } catch (const std::system_error& error) {
        write_to_stderr("scopeline: warning: nothing is recorded into SCOPELINE_OUTPUT: " +
                        error.code().message() + ".\n");
    }
}

// A program with more rights than its caller must not write where that caller says.
[[gnu::constructor]] void on_load() {
    if (is_enabled() && !getauxval(AT_SECURE)) uncancellably(record_from_start_up);
}

}  // namespace
}  // namespace scopeline::detail
