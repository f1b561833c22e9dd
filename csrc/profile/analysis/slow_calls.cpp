#include "profile/analysis/slow_calls.hpp"

#include <utility>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "profile/lists.hpp"
#include "profile/spans.hpp"

namespace scopeline::detail {
namespace {

// Of the entries, which are at `root` or below, the longest are kept.
void set_tree(SlowCall& call, const CallSource& source, std::vector<Entry> entries) {
    const Paths& paths = source.paths;
    const uint32_t root = source.root;
    if (entries.size() > limits::rows_of_call) {
        std::stable_sort(entries.begin(), entries.end(), [&](auto& left, auto& right) {
            return std::pair(left.path == root, left.measure.total) >
                   std::pair(right.path == root, right.measure.total);
        });
        call.omitted_rows = entries.size() - limits::rows_of_call;
        entries.erase(entries.begin() + limits::rows_of_call, entries.end());
    }
    call.paths = {};
    call.threads.clear();
    std::map<uint32_t, uint32_t> numbers;
    for (Entry& entry : entries) {
        const auto [number, is_new] = numbers.try_emplace(entry.thread, uint32_t(numbers.size()));
        if (is_new) call.threads.push_back({source.threads[entry.thread].name});
        entry.thread = number->second;
        entry.is_automatic = source.is_automatic && (*source.is_automatic)[entry.path];
        entry.path = intern_under(call.paths, paths, entry.path, root);
        entry.category = none;
        entry.measure.outside_steps = entry.measure.gpu.outside_steps = 0;
        call.threads[entry.thread].tracked += entry.measure.self;
    }
    call.entries = std::move(entries);
}

struct Totals {
    uint64_t calls = 0, open = 0;
    int64_t longest = 0;
    uint32_t thread = 0;
};

Totals totals_at(const Profile& profile, uint32_t path) {
    Totals totals;
    for (const Entry& entry : profile.entries) {
        const Measure& measure = entry.measure;
        if (entry.path != path) continue;
        totals.calls += measure.finished.calls;
        totals.open += measure.open;
        if (measure.finished.calls > 0 && measure.finished.max >= totals.longest)
            totals.longest = measure.finished.max, totals.thread = entry.thread;
    }
    return totals;
}

// For the only call of its path, whose tree is all that the profile has there.
void copy_tree(SlowCall& call, const Profile& profile, uint32_t root) {
    std::vector<Entry> entries;
    for (const Entry& entry : profile.entries)
        if (profile.paths.is_under(entry.path, root)) entries.push_back(entry);
    call.omitted_rows = 0;
    set_tree(call, {profile.paths, profile.threads, root}, std::move(entries));
    call.is_partial = profile_of(call).wall < call.duration - call.duration / 1000;
}

// Events do not say which call a task or another thread worked for.
std::optional<std::vector<SlowCall>> from_events(const Profile& profile, uint32_t path,
                                                 uint64_t calls) {
    std::vector<Event> own, inner;
    for (const Event& event : profile.events)
        if (!event.open && event.stream == profile.threads[event.thread].stream &&
            profile.paths.is_under(event.path, path))
            (event.path == path ? own : inner).push_back(event);
    const bool is_whole = own.size() == calls && !profile.dropped.count("events");
    if (!is_whole) return std::nullopt;

    sort_by_stack(own);
    std::vector<std::vector<Event>> trees(own.size());
    const auto key = [](const Event& one) {
        return std::tuple(one.thread, uint32_t{one.track}, one.start);
    };
    for (const Event& event : inner) {
        const auto after = std::partition_point(
            own.begin(), own.end(), [&](const Event& one) { return key(one) <= key(event); });
        if (after == own.begin() || !on_one_stack(after[-1], event) ||
            end_of(event) > end_of(after[-1]))
            return std::nullopt;
        trees[size_t(after - own.begin()) - 1].push_back(event);
    }
    for (size_t at = 0; at < own.size(); ++at) trees[at].push_back(own[at]);
    const auto kept = trees.begin() + ptrdiff_t(std::min(trees.size(), limits::slowest_calls));
    std::partial_sort(trees.begin(), kept, trees.end(), [](auto& left, auto& right) {
        return left.back().duration > right.back().duration;
    });
    std::vector<SlowCall> found;
    for (auto tree = trees.begin(); tree != kept; ++tree) {
        SlowCall& call = found.emplace_back();
        call.names = names_along(profile.paths, path);
        call.start = tree->back().start;
        call.duration = tree->back().duration;
        call.rank = profile.threads[tree->back().thread].rank;
        tally_events(call, {profile.paths, profile.threads, path}, std::move(*tree), call.start);
    }
    return found;
}

}  // namespace

void tally_events(SlowCall& call, const CallSource& source, std::vector<Event> events,
                  int64_t from) {
    const Paths& paths = source.paths;
    erase_where(events, [&](const Event& event) {
        return end_of(event) < from || !paths.is_under(event.path, source.root);
    });
    const auto time_of = [&](const Event& one) { return end_of(one) - std::max(one.start, from); };
    std::vector<Entry> entries;
    std::unordered_map<uint64_t, size_t> positions;
    const auto measure_of = [&](const Event& event) -> Measure& {
        const auto [at, is_new] =
            positions.try_emplace(pair_key(event.thread, event.path), entries.size());
        if (is_new) entries.push_back({event.path, event.thread, {}});
        return entries[at->second].measure;
    };
    const auto ends_first = [](auto& left, auto& right) { return end_of(left) < end_of(right); };
    if (!std::is_sorted(events.begin(), events.end(), ends_first))
        std::stable_sort(events.begin(), events.end(), ends_first);
    std::vector<int64_t> pieces(paths.size());
    for (const Event& event : events) {
        Measure& measure = measure_of(event);
        measure.total += time_of(event);
        measure.self += time_of(event);
        pieces[event.path] += event.duration;
        if (event.open) continue;
        measure.finished.add(std::exchange(pieces[event.path], 0));
        measure.first_end = std::min(measure.first_end, end_of(event) - from);
    }
    sort_by_stack(events);
    std::vector<const Event*> around;
    for (const Event& event : events) {
        while (!around.empty() && !(on_one_stack(*around.back(), event) &&
                                    is_inside(event.start, end_of(event), end_of(*around.back()))))
            around.pop_back();
        if (!around.empty()) measure_of(*around.back()).self -= time_of(event);
        around.push_back(&event);
    }
    // A generator's call also has the time in which it waited for a thread, or ran in other scopes.
    int64_t unseen = call.is_partial ? 0 : call.duration;
    for (const Entry& entry : entries)
        if (entry.path == source.root) unseen -= entry.measure.total;
    for (Entry& entry : entries) {
        Measure& measure = entry.measure;
        if (entry.path == source.root && measure.finished.calls > 0) {
            (measure.finished = {}).add(call.duration);
            measure.total += std::max<int64_t>(unseen, 0);
            measure.self += std::max<int64_t>(std::exchange(unseen, 0), 0);
        }
        measure.self = std::max<int64_t>(measure.self, 0);
    }
    set_tree(call, source, std::move(entries));
}

void forget_tree(SlowCall& call) {
    call.paths = {};
    call.threads = {{"(unknown)"}};
    call.entries = {{call.paths.intern(none, call.names.back()), 0, {}}};
    call.entries.front().measure.finished.add(call.duration);
    call.entries.front().measure.first_end = 0;
    call.is_partial = true;
}

Profile profile_of(const SlowCall& call) {
    Profile profile;
    profile.guard = call.names.back();
    profile.paths = call.paths;
    profile.threads = call.threads;
    profile.entries = call.entries;
    for (const Entry& entry : call.entries)
        if (entry.path == 0) add_time(profile.wall, std::max<int64_t>(entry.measure.total, 0));
    for (Thread& thread : profile.threads) thread.tracked = std::min(thread.tracked, profile.wall);
    if (call.is_partial && profile.wall == 0)
        profile.warnings.push_back("What ran under this call was not kept.");
    else if (call.is_partial)
        profile.warnings.push_back(
            "These rows cover only the last " + format_duration(double(profile.wall)) +
            " of this call. The rest came before the profile began, or had left the event buffer.");
    if (call.omitted_rows > 0)
        profile.warnings.push_back(format_count(call.omitted_rows) +
                                   " shorter rows of this call were not kept.");
    return profile;
}

void give_guards_their_trees(Profile& profile) {
    for (SlowCall& call : profile.slow_calls)
        if (const uint32_t path =
                call.entries.empty() ? find_path(profile.paths, call.names) : none;
            path != none)
            copy_tree(call, profile, path);
}

void keep_slowest(std::vector<SlowCall>& calls) {
    std::stable_sort(calls.begin(), calls.end(),
                     [](auto& left, auto& right) { return left.duration > right.duration; });
    std::map<std::vector<std::string>, size_t> counts;
    std::vector<SlowCall> kept;
    for (SlowCall& call : calls)
        if (++counts[call.names] <= limits::slowest_calls) kept.push_back(std::move(call));
    calls = std::move(kept);
}

uint32_t find_path(const Paths& paths, const std::vector<std::string>& names) {
    uint32_t path = none;
    for (const std::string& name : names)
        if ((path = paths.find(path, name)) == none) break;
    return path;
}

std::vector<std::string> names_along(const Paths& paths, uint32_t path) {
    std::vector<std::string> names;
    for (; path != none; path = paths.parent(path)) names.insert(names.begin(), paths.name(path));
    return names;
}

uint32_t intern_under(Paths& own, const Paths& paths, uint32_t path, uint32_t root) {
    return own.intern(path == root ? none : intern_under(own, paths, paths.parent(path), root),
                      paths.name(path));
}

std::optional<std::vector<SlowCall>> slowest_calls(const Profile& profile, uint32_t path) {
    const std::vector<std::string> names = names_along(profile.paths, path);
    const Totals totals = totals_at(profile, path);
    const bool is_only = totals.calls == 1 && totals.open == 0;
    std::vector<SlowCall> calls;
    for (const SlowCall& call : profile.slow_calls)
        if (call.names == names) calls.push_back(call);
    if (calls.empty() && totals.calls > 0) {
        if (auto found = from_events(profile, path, totals.calls); found || !is_only) return found;
        SlowCall& call = calls.emplace_back();
        call.names = names;
        call.duration = totals.longest;
        call.rank = profile.threads[totals.thread].rank;
        for (const Entry& entry : profile.entries)
            if (entry.path == path && entry.measure.finished.calls > 0)
                call.start = entry.measure.first_end - call.duration;
    }
    // One that was cut short, or that ended away from its thread, was never offered.
    if (!calls.empty() && totals.longest > calls.front().duration + calls.front().duration / 100) {
        SlowCall missed;
        missed.names = names;
        missed.start = unknown_start;
        missed.duration = totals.longest;
        missed.rank = profile.threads[totals.thread].rank;
        forget_tree(*calls.insert(calls.begin(), std::move(missed)));
        calls.resize(std::min(calls.size(), limits::slowest_calls));
    }
    for (SlowCall& call : calls)
        if (call.entries.empty() || (is_only && call.is_partial)) copy_tree(call, profile, path);
    return calls;
}

}  // namespace scopeline::detail
