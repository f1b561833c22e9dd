// Reads one long trace alone and with helpers, which must agree. One reading is given up halfway.
#include <cstdlib>

#include "format/reader/reader.hpp"
#include "format/writer/writer.hpp"

using namespace scopeline::detail;

namespace {

std::string long_trace() {
    std::string text = "[";
    for (int at = 0; at < 30'000; ++at)
        text += R"({"ph":"X","pid":1,"tid":)" + std::to_string(at % 3) + R"(,"name":"op)" +
                std::to_string(at % 50) + R"(","ts":)" + std::to_string(10 * at) +
                R"(,"dur":5,"args":{"Input Dims":[[)" + std::to_string(at % 7) + "]]}},";
    text.back() = ']';
    return text;
}

void feed(TraceReader& reader, std::string_view text) {
    constexpr size_t piece = 10'000;
    for (size_t at = 0; at < text.size(); at += piece) reader.feed(text.substr(at, piece));
}

std::string read_with(size_t helpers, std::string_view text) {
    TraceReader reader("input", true, nullptr, helpers);
    feed(reader, text);
    const Profile profile = std::move(reader).finish();
    ProfileWriter writer(profile);
    std::string saved;
    for (std::string_view chunk; !(chunk = writer.next()).empty();) saved += chunk;
    return saved;
}

}  // namespace

int main() {
    const std::string text = long_trace();
    if (read_with(3, text) != read_with(0, text)) std::abort();
    TraceReader given_up("input", true, nullptr, 3);
    feed(given_up, std::string_view(text).substr(0, text.size() / 2));
}
