#pragma once

#include <sys/ioctl.h>
#include <optional>

namespace scopeline::detail {

// Nothing if it is no terminal, and 0 if that does not know.
inline std::optional<size_t> terminal_width(int descriptor) {
    winsize size{};
    return ioctl(descriptor, TIOCGWINSZ, &size) == 0 ? std::optional<size_t>(size.ws_col)
                                                     : std::nullopt;
}

}  // namespace scopeline::detail
