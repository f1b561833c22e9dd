// Where a scope asks to be timed, beside the host.
#pragma once

#include <memory>

#include "cuda/open_pair.hpp"
#include "recorder/node.hpp"

namespace scopeline::detail {

struct Target {
    enum class Source : uint8_t {
        unknown,  // nobody has looked, or nobody could tell
        current,  // a framework's current stream, for this call alone
        given,    // by the user, and so for the scopes inside too
    };

    Device device = Device::inherited;
    Source source = Source::unknown;
    cuda::StreamChoice stream{};
    std::shared_ptr<void> owner{};  // keeps the stream alive
};

}  // namespace scopeline::detail
