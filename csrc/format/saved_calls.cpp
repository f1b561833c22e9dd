#include "format/saved_calls.hpp"

#include <utility>

#include "base/limits.hpp"
#include "profile/analysis/slow_calls.hpp"

namespace scopeline::detail {
namespace {

constexpr size_t numbers_in_row = 5;  // path, thread, total, self, end

bool is_single_call(const Measure& measure) {
    return measure.finished.calls == 1 && measure.finished.sum == measure.total &&
           measure.open == 0 && !measure.gpu && measure.figures.empty();
}

}  // namespace

SlowCall as_saved(const SlowCall& call, const Paths& paths) {
    SlowCall saved = call;
    saved.saved_path = find_path(paths, call.names);
    std::vector<uint32_t> numbers(call.paths.size());
    for (uint32_t path = 0; path < numbers.size(); ++path) {
        const uint32_t parent = call.paths.parent(path);
        numbers[path] = parent == none ? saved.saved_path
                        : numbers[parent] == none
                            ? none
                            : paths.find(numbers[parent], call.paths.name(path));
    }
    for (Entry& entry : std::exchange(saved.entries, {})) {
        const Measure& measure = entry.measure;
        if ((entry.path = numbers[entry.path]) == none)
            ++saved.omitted_rows;
        else if (is_single_call(measure))
            saved.single_calls.insert(
                saved.single_calls.end(),
                {entry.path, entry.thread, measure.total, measure.self, measure.first_end});
        else
            saved.entries.push_back(std::move(entry));
    }
    return saved;
}

std::optional<SlowCall> from_saved(SlowCall call, const Paths& paths) {
    const std::vector<int64_t> numbers = std::exchange(call.single_calls, {});
    if (call.duration < 0 || numbers.size() % numbers_in_row) return std::nullopt;
    for (auto row = numbers.begin(); row != numbers.end(); row += numbers_in_row) {
        if (row[2] < 0) return std::nullopt;
        Measure measure;
        measure.finished.add(measure.total = row[2]);
        measure.self = row[3];
        measure.first_end = row[4];
        call.entries.push_back({uint32_t(row[0]), uint32_t(row[1]), std::move(measure)});
    }
    const uint32_t root = call.saved_path;
    for (Entry& entry : call.entries) {
        if (entry.path >= paths.size() || !paths.is_under(entry.path, root)) return std::nullopt;
        entry.path = intern_under(call.paths, paths, entry.path, root);
    }
    return call;
}

bool SlowestSoFar::admits(const SlowCall& call) {
    std::vector<int64_t>& kept = durations_[call.names];
    if (kept.size() == limits::slowest_calls) {
        if (call.duration <= kept.front()) return false;
        kept.erase(kept.begin());
    }
    kept.insert(std::upper_bound(kept.begin(), kept.end(), call.duration), call.duration);
    return true;
}

}  // namespace scopeline::detail
