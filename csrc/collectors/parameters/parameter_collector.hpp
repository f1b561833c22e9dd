// How many parameters each observed module has, which tells the layers that are alike.
#pragma once

#include <string>

namespace scopeline::detail {

// `module` is its chain of calls, joined by slashes. It holds for later sessions too.
void note_parameters(const std::string& module, double count);

}  // namespace scopeline::detail
