// Hashes that stay inside one process.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace scopeline::detail {

__extension__ typedef unsigned __int128 Wide;

inline uint64_t mixed(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

template <class Word>
[[gnu::always_inline]] inline uint64_t word_at(const char* at) {
    Word word;
    std::memcpy(&word, at, sizeof word);
    return word;
}

// One wide multiplication for each 16 bytes, and no call: std::hash costs a third of a scope.
[[gnu::always_inline]] inline uint64_t hash_of_text(std::string_view text) {
    // No UTF-8 spells either constant, so no text zeroes a factor by design.
    const auto absorb = [](uint64_t hash, uint64_t first, uint64_t second) {
        const Wide product = Wide{first ^ 0xf9c1a7fe83d5c0b7} * (second ^ hash);
        return uint64_t(product) ^ uint64_t(product >> 64);
    };
    const char *at = text.data(), *end = at + text.size();
    uint64_t hash = 0xc0e5f8b3ff9d4a8f, first = 0, second = 0;
    if (text.size() >= 8) {
        for (; end - at > 16; at += 16)
            hash = absorb(hash, word_at<uint64_t>(at), word_at<uint64_t>(at + 8));
        first = word_at<uint64_t>(end - at >= 8 ? at : end - 8);
        second = word_at<uint64_t>(end - 8);
    } else if (text.size() >= 4) {
        first = word_at<uint32_t>(at), second = word_at<uint32_t>(end - 4);
    } else if (!text.empty()) {
        first = word_at<uint8_t>(at) << 8 | word_at<uint8_t>(at + text.size() / 2);
        second = word_at<uint8_t>(end - 1);
    }
    return mixed(absorb(hash, first, second), text.size());
}

}  // namespace scopeline::detail
