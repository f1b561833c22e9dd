// Makes one key of several values from a cursor's text.
#pragma once

#include <string>

#include "format/reader/cursor.hpp"

namespace scopeline::detail {

class Joiner {
  public:
    // The flag's byte, and then each value with a zero byte, which none holds of its own. They are
    // copied in whole blocks, which the padding of their text allows. Valid until the next call.
    template <class... Values>
    [[gnu::always_inline]] std::string_view operator()(bool flag, const Values&... values) {
        const size_t size = 1 + ((values.size() + 1) + ...) + sizeof(Block);
        if (key_.size() < size) key_.resize(size);
        char* out = key_.data();
        *out++ = char(flag);
        const auto append = [&](std::string_view value) {
            for (size_t at = 0; at < value.size(); at += sizeof(Block))
                std::memcpy(out + at, value.data() + at, sizeof(Block));
            out += value.size();
            *out++ = '\0';
        };
        (append(unquoted(values)), ...);
        return {key_.data(), size_t(out - key_.data())};
    }

    // For the latest key, after which there is room for a block.
    std::string_view with_number(std::string_view key, uint32_t number) {
        std::memcpy(key_.data() + key.size(), &number, sizeof number);
        return {key_.data(), key.size() + sizeof number};
    }

  private:
    std::string key_;
};

}  // namespace scopeline::detail
