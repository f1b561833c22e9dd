#include "recorder/registry.hpp"

#include <algorithm>

#include "base/error_boundary.hpp"

namespace scopeline::detail {

void Registry::publish(Settings next) {
    const std::lock_guard lock(mutex);
    for (const auto& recorder : recorders) recorder->gate = Gate::stale;
    if (next.recording != settings.recording) {
        recorders.clear();
        trails.clear();
        stranded.clear();
        has_stranded = false;
        guard_calls.clear();
        tags.clear();
        Recorder::has_tags_from_elsewhere = false;
        histories.clear();
    }
    settings = std::move(next);
}

Recorders Registry::joined() {
    const std::lock_guard lock(mutex);
    return recorders;
}

void Registry::bring_up_to_date(Recorder& recorder) {
    const std::lock_guard lock(mutex);
    recorder.follow(settings.windows);
}

void Registry::replace(Recorder& old, HistoryRef history, const std::shared_ptr<Recorder>& fresh,
                       Ticks time) {
    const std::lock_guard lock(mutex);
    keep(old, std::move(history));
    fresh->serial = ++last_serial;
    for (auto& joined : recorders)
        if (joined.get() == &old) joined = fresh;
    error_boundary([&] { fresh->follow(settings.windows, time); });
}

bool Registry::remove(Recorder& recorder, HistoryRef history) {
    const std::lock_guard lock(mutex);
    const auto at = std::find_if(recorders.begin(), recorders.end(),
                                 [&](const auto& joined) { return joined.get() == &recorder; });
    if (at == recorders.end()) return false;
    keep(recorder, std::move(history));
    recorders.erase(at);
    return true;
}

void Registry::keep(Recorder& ended, HistoryRef history) noexcept {
    ended.last_history = history;
    if (history) error_boundary([&] { histories.add(std::move(history)); });
}

// Made on first use and never destroyed, so that static constructors and destructors can use it.
Registry& registry() {
    static auto* const instance = new Registry;
    return *instance;
}

}  // namespace scopeline::detail
