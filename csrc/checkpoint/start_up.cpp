// Starts the recordings that the environment asks for, as the library loads.

#include <charconv>

#include "base/error_boundary.hpp"
#include "base/text.hpp"
#include "checkpoint/child_sessions.hpp"
#include "os/standard_error.hpp"
#include "session/open_sessions.hpp"

namespace scopeline::detail {
namespace {

bool has_cuda_device() {
    const std::string text = environment("SCOPELINE_DEVICE");
    if (!text.empty() && text != "cpu" && text != "cuda")
        ignore_variable("SCOPELINE_DEVICE", "cpu or cuda");
    return text == "cuda";
}

double chosen_interval() {
    const std::string text = environment("SCOPELINE_INTERVAL");
    const char* end = text.data() + text.size();
    double seconds = 0;
    // Not strtod(): the program may have set a locale with a decimal comma.
    const bool is_number = std::from_chars(text.data(), end, seconds).ptr == end;
    if (is_number && seconds >= shortest_interval && seconds <= longest_interval) return seconds;
    if (!text.empty())
        ignore_variable("SCOPELINE_INTERVAL", "a number of seconds from 0.001 to 1000000");
    return default_interval;
}

bool records_in_background(const std::string& folder) {
    for (const SessionRef& session : sessions_with_output())
        if (session->options.background && writer_of(*session)->block->settings().variable_hash ==
                                               std::hash<std::string>{}(folder))
            return true;
    return false;
}

void record_from_start_up() {
    open_sessions();  // which handles forks: a later profiler must reach the workers forked until
                      // then
    join_recordings(environment("SCOPELINE_PARENT"));
    const std::string folder = environment("SCOPELINE_OUTPUT");
    if (folder.empty() || records_in_background(folder)) return;
    Options options;
    options.background = true;
    options.gpu = has_cuda_device();
    options.shapes = is_switched_on("SCOPELINE_SHAPES", false);
    options.memory = is_switched_on("SCOPELINE_MEMORY", false);
    options.flops = is_switched_on("SCOPELINE_FLOPS", false);
    options.kernels = is_switched_on("SCOPELINE_KERNELS", false);
    options.automatic = is_switched_on("SCOPELINE_AUTO", false);
    try {
        start_with_output(options, {folder, chosen_interval()});
    } catch (const std::system_error& error) {
        warn_on_stderr("nothing is recorded into SCOPELINE_OUTPUT: " + error.code().message() +
                       '.');
    }
}

// A program with more rights than its caller must not write where that caller says.
[[gnu::constructor]] void on_load() {
    if (is_enabled() && !is_privileged()) uncancellably(record_from_start_up);
}

}  // namespace
}  // namespace scopeline::detail
