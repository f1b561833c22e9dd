#include "format/writer/json_text.hpp"

#include "base/text.hpp"

namespace scopeline::detail {
namespace {

constexpr size_t surrogate_bytes = 3;

bool is_surrogate(std::string_view text, size_t at) {
    return text[at] == '\xed' && at + surrogate_bytes <= text.size() && (text[at + 1] & 0x20);
}

unsigned surrogate_at(std::string_view text, size_t at) {
    return 0xd000u | unsigned(text[at + 1] & 0x3f) << 6 | unsigned(text[at + 2] & 0x3f);
}

}  // namespace

void append_microseconds(std::string& out, int64_t time) {
    char digits[32];
    const auto rest = unsigned(uint64_t(time) % 1000);
    char* end = std::to_chars(digits, digits + 20, uint64_t(time) / 1000).ptr;
    end[0] = '.';
    end[1] = char('0' + rest / 100);
    end[2] = char('0' + rest / 10 % 10);
    end[3] = char('0' + rest % 10);
    out.append(digits, size_t(end - digits) + (rest != 0 ? 4 : 0));
}

void append_string(std::string& out, std::string_view text) {
    out += '"';
    for (size_t at = 0; at < text.size(); ++at) {
        const char letter = text[at];
        if (is_surrogate(text, at)) {
            out += formatted("\\\\u%04x", surrogate_at(text, at));
            at += surrogate_bytes - 1;
        } else if (static_cast<unsigned char>(letter) < 0x20) {
            out += formatted("\\u%04x", unsigned(letter));
        } else {
            if (letter == '"' || letter == '\\') out += '\\';
            out += letter;
        }
    }
    out += '"';
}

void append_exact_text(std::string& out, std::string_view text) {
    size_t written = 0;
    for (size_t at = 0; at < text.size(); ++at) {
        if (at < written || !is_surrogate(text, at)) continue;
        if (written == 0) out += '[';
        append_string(out, text.substr(written, at - written));
        out += formatted(",%u,", surrogate_at(text, at));
        written = at + surrogate_bytes;
    }
    append_string(out, text.substr(written));
    if (written > 0) out += ']';
}

}  // namespace scopeline::detail
