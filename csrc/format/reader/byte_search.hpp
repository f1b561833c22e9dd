// Finds where a run of bytes ends, sixteen at a time. A zero byte ends every run.
#pragma once

#include <cstdint>
#include <cstring>

namespace scopeline::detail {

// The compiler's own vectors, which become SSE2 or NEON.
using Block = uint8_t __attribute__((vector_size(16)));

[[gnu::always_inline]] inline Block block_at(const char* at) {
    Block block;
    std::memcpy(&block, at, sizeof block);
    return block;
}

// `stops` is given the address of each block, and marks the bytes that end the run.
template <class Stops>
[[gnu::always_inline]] inline const char* first_where(const char* at, Stops stops) {
    for (;; at += sizeof(Block)) {
        const auto marks = stops(at);
#if defined(__SSE2__) && !defined(SCOPELINE_PORTABLE_SEARCH)
        using Chars = char __attribute__((vector_size(16)));
        if (const int bits = __builtin_ia32_pmovmskb128(reinterpret_cast<Chars>(marks)))
            return at + __builtin_ctz(unsigned(bits));
#else
        uint64_t halves[2];
        std::memcpy(halves, &marks, sizeof halves);
        if (halves[0]) return at + __builtin_ctzll(halves[0]) / 8;
        if (halves[1]) return at + 8 + __builtin_ctzll(halves[1]) / 8;
#endif
    }
}

[[gnu::always_inline]] inline const char* past_indentation(const char* at) {
    return first_where(at, [](const char* block) {
        const Block bytes = block_at(block);
        return (bytes != ' ') & (bytes != '\n');
    });
}

[[gnu::always_inline]] inline const char* string_stop(const char* at) {
    return first_where(at, [](const char* block) {
        const Block bytes = block_at(block);
        return (bytes == '"') | (bytes == '\\') | (bytes <= '\n');
    });
}

// A word is a number, true, false, null or the like.
[[gnu::always_inline]] inline const char* word_stop(const char* at) {
    return first_where(at, [](const char* block) {
        const Block bytes = block_at(block);
        const Block from_minus = bytes - '-', letter = (bytes | 0x20) - 'a';
        return (from_minus > '9' - '-') & (letter > 'z' - 'a') & (bytes != '+');
    });
}

}  // namespace scopeline::detail
