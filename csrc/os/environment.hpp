// The environment variables that turn something on or off.
#pragma once

namespace scopeline::detail {

// Says so on standard error.
void ignore_variable(const char* variable, const char* valid);
// `otherwise` if it is not set, or is none of the usual words.
bool is_switched_on(const char* variable, bool otherwise);

// False under SCOPELINE=0.
bool is_enabled();

}  // namespace scopeline::detail
