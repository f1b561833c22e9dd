// A program that has closed its standard error opens its next file as descriptor 2. Nothing of ours
// may land there. A closed pipe does not raise SIGPIPE.
#pragma once

#include <string>

namespace scopeline::detail {

constexpr int standard_error_descriptor = 2;

// For what the program asked for, wherever it has redirected the stream.
void print_to_stderr(const std::string& text);
// For what it did not, only where that is surely no file of its own. Takes no lock of stdio's.
void warn_on_stderr(const std::string& text);

}  // namespace scopeline::detail
