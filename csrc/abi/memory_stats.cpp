#include "abi/memory_stats.hpp"

#include <cstdlib>

#include "profile/analysis/operator_rows.hpp"

namespace scopeline::detail {

// The structs come first, then their sizes, then their keys.
scopeline_memory* packed_memory_stats(const Profile& profile, size_t& count) {
    const std::vector<MemoryEntry> rows = memory_rows(profile);
    std::vector<std::string> keys;
    size_t numbers = 0, letters = 0;
    for (const MemoryEntry& row : rows) {
        letters += keys.emplace_back(memory_key(profile, row)).size() + 1;
        numbers += 4 * row.largest.size();
    }
    const size_t bytes =
        rows.size() * sizeof(scopeline_memory) + numbers * sizeof(int64_t) + letters;
    auto* stats = static_cast<scopeline_memory*>(rows.empty() ? nullptr : std::malloc(bytes));
    if (!stats) return nullptr;

    auto* number = reinterpret_cast<int64_t*>(stats + rows.size());
    char* letter = reinterpret_cast<char*>(number + numbers);
    for (size_t at = 0; at < rows.size(); ++at) {
        const auto column = [&](int64_t OutputSizes::* field) {
            const int64_t* first = number;
            for (const OutputSizes& sizes : rows[at].largest) *number++ = sizes.*field;
            return first;
        };
        stats[at] = {letter,
                     rows[at].largest.size(),
                     column(&OutputSizes::real),
                     column(&OutputSizes::reserved),
                     column(&OutputSizes::max_real),
                     column(&OutputSizes::max_reserved)};
        letter = std::copy_n(keys[at].c_str(), keys[at].size() + 1, letter);
    }
    count = rows.size();
    return stats;
}

}  // namespace scopeline::detail
