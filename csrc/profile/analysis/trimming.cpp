#include "profile/analysis/trimming.hpp"

#include <algorithm>
#include <unordered_set>

#include "profile/analysis/device_usage.hpp"
#include "profile/analysis/earlier_samples.hpp"
#include "profile/analysis/merge.hpp"
#include "profile/analysis/operator_rows.hpp"
#include "profile/analysis/slow_calls.hpp"
#include "profile/losses.hpp"
#include "profile/spans.hpp"

namespace scopeline::detail {
namespace {

template <class Item, class Keeps>
void keep_if(std::vector<Item>& items, Keeps keeps) {
    size_t kept = 0;
    for (size_t at = 0; at < items.size(); ++at) {
        if (!keeps(at)) continue;
        if (kept != at) items[kept] = std::move(items[at]);
        ++kept;
    }
    items.erase(items.begin() + ptrdiff_t(kept), items.end());
}

class Rerooting {
  public:
    Rerooting(const Profile& profile, const std::unordered_set<uint32_t>& around)
        : old_(profile.paths), dropped_by_all_(around) {
        for (const Entry& entry : profile.entries)
            if (entry.predates) {
                dropped_.insert(pair_key(entry.thread, entry.path));
                dropped_by_all_.insert(entry.path);
            }
        for (const Entry& entry : profile.entries)
            if (const Measure& kept = entry.measure;
                !entry.predates && (kept.finished.calls > 0 || kept.open > 0 || kept.total > 0))
                dropped_by_all_.erase(entry.path);
    }

    // For an entry or an event. False if it goes.
    template <class Item>
    bool move(Item& item) {
        if (dropped_.count(pair_key(item.thread, item.path)) || dropped_by_all_.count(item.path))
            return false;
        threads_.try_emplace(item.path, item.thread);
        item.path = path_for(item.thread, item.path);
        return item.path != none;
    }

    // Operators do not say which thread they ran on, so one that had this path decides.
    void move(Operator& one) {
        const auto known = threads_.find(one.path);
        one.path = path_for(known == threads_.end() ? none : known->second, one.path);
    }

    bool move(SlowCall& call) {
        const uint32_t path = find_path(old_, call.names);
        const auto known = threads_.find(path);
        if (known == threads_.end()) return false;
        call.names = names_along(paths, path_for(known->second, path));
        return !call.names.empty();
    }

    void move(SampledThread& sampled, Profile& profile) {
        for (SampledScope& scope : sampled.scopes) {
            scope.path = path_for(sampled.timed, scope.path);
            if (scope.path != none) continue;
            const SampledScope outside = untracked_scope(profile, paths);
            scope.path = outside.path, scope.category = outside.category;
        }
    }

    Paths paths;

  private:
    uint32_t path_for(uint32_t thread, uint32_t path) {
        if (path == none) return none;
        const uint64_t key = pair_key(thread, path);
        if (const auto known = moved_.find(key); known != moved_.end()) return known->second;
        const uint32_t parent = path_for(thread, old_.parent(path));
        const bool goes = dropped_.count(key) || dropped_by_all_.count(path);
        return moved_[key] = goes ? parent : paths.intern(parent, old_.name(path));
    }

    const Paths& old_;
    std::unordered_set<uint32_t> dropped_by_all_;  // which may be a parent on other threads
    std::unordered_set<uint64_t> dropped_;
    std::unordered_map<uint64_t, uint32_t> moved_;
    std::unordered_map<uint32_t, uint32_t> threads_;  // by old path
};

constexpr size_t workers_kept_apart = 4, worker_warnings_kept = 16;

// Returns how many threads stay apart. They come in the order of their processes.
uint32_t merge_oldest_threads(Profile& workers) {
    std::vector<Thread>& threads = workers.threads;
    const auto is_apart = [&](const Thread& thread) {
        return any_in(workers.processes, [&](const Process& one) {
            return thread.process == "pid " + std::to_string(one.pid);
        });
    };
    const auto apart =
        uint32_t(std::find_if_not(threads.begin(), threads.end(), is_apart) - threads.begin());
    if (apart == threads.size()) return apart;

    Thread rest{"(earlier workers)"};
    rest.rank = threads[apart].rank;
    for (size_t at = apart; at < threads.size(); ++at)
        rest.tracked = std::max(rest.tracked, threads[at].tracked);
    threads.resize(apart);
    threads.push_back(std::move(rest));

    std::map<std::pair<uint32_t, uint32_t>, size_t> positions;  // by path and category
    for (Entry& entry : std::exchange(workers.entries, {})) {
        entry.thread = std::min(entry.thread, apart);
        const size_t end = workers.entries.size();
        const size_t at =
            entry.thread < apart
                ? end
                : positions.try_emplace({entry.path, entry.category}, end).first->second;
        if (at == end)
            workers.entries.push_back(std::move(entry));
        else
            workers.entries[at].measure.merge(entry.measure);
    }
    return apart;
}

// Each worker brought its own list of operators and descriptions.
void merge_operator_details(Profile& workers) {
    const OperatorDetails& all = workers.details;
    OperatorDetails kept{{}, {}, shape_rows(workers), {}, memory_rows(workers)};
    std::map<uint32_t, uint32_t> owners;
    const auto keep_owner = [&](uint32_t& owner) {
        const auto [known, added] = owners.try_emplace(owner, uint32_t(owners.size()));
        if (added) kept.operators.push_back(all.operators[owner]);
        owner = known->second;
    };
    for (MemoryEntry& entry : kept.memory) keep_owner(entry.owner);
    for (ShapeEntry& entry : kept.shapes) {
        keep_owner(entry.owner);
        if (entry.description == none) continue;
        kept.descriptions.push_back(all.descriptions[entry.description]);
        entry.description = uint32_t(kept.descriptions.size() - 1);
    }
    count_loss(workers, Loss::operator_calls, all.calls.size());
    workers.details = std::move(kept);
}

}  // namespace

void keep_latest_events(Profile& profile, const std::vector<SlowStep>& slow_steps,
                        const EventBudget& budget) {
    std::vector<Event>& events = profile.events;
    std::vector<bool> keeps(events.size());
    std::vector<size_t> counts(2 * profile.threads.size());  // on the host, on the GPU
    std::vector<std::vector<size_t>> in_slow_steps(slow_steps.size());
    size_t all = 0;
    for (size_t at = events.size(); at-- > 0;) {
        const Event& event = events[at];
        size_t& count = counts[2 * event.thread + (event.stream != none)];
        keeps[at] = count < budget.for_each_thread && all < budget.in_all;
        if (keeps[at] && !event.open) ++count, ++all;
        for (size_t step = 0; !keeps[at] && step < slow_steps.size(); ++step) {
            const int64_t into = end_of(event) - slow_steps[step].start;
            if (into >= 0 && into <= slow_steps[step].duration) in_slow_steps[step].push_back(at);
        }
    }
    for (std::vector<size_t>& step : in_slow_steps) {
        const auto end = step.begin() + ptrdiff_t(std::min(step.size(), budget.for_each_slow_step));
        std::nth_element(step.begin(), end, step.end(), [&](size_t left, size_t right) {
            return events[left].duration > events[right].duration;
        });
        for (auto at = step.begin(); at != end; ++at) keeps[*at] = true;
    }
    uint64_t lost = 0;
    keep_if(events, [&](size_t at) {
        lost += !keeps[at] && !events[at].open;
        return bool(keeps[at]);
    });
    count_loss(profile, Loss::events, lost);

    std::vector<OperatorCall>& calls = profile.details.calls;
    const size_t excess = calls.size() - std::min(calls.size(), budget.for_each_thread);
    calls.erase(calls.begin(), calls.begin() + ptrdiff_t(excess));
    count_loss(profile, Loss::operator_calls, excess);
}

void drop_earlier_scopes(Profile& profile, const std::vector<std::string>& around) {
    std::vector<Entry>& entries = profile.entries;
    std::unordered_set<uint32_t> along;
    for (uint32_t path = find_path(profile.paths, around); path != none;
         path = profile.paths.parent(path))
        along.insert(path);
    for (Entry& entry : entries) entry.predates = entry.predates || along.count(entry.path);
    if (along.empty() && !any_in(entries, [](auto& entry) { return entry.predates; })) return;
    Rerooting rerooting(profile, along);
    keep_if(entries, [&](size_t at) { return rerooting.move(entries[at]); });
    keep_if(profile.events, [&](size_t at) { return rerooting.move(profile.events[at]); });
    keep_if(profile.slow_calls, [&](size_t at) { return rerooting.move(profile.slow_calls[at]); });
    for (Operator& one : profile.details.operators) rerooting.move(one);
    for (SampledThread& sampled : profile.samples) rerooting.move(sampled, profile);
    profile.paths = std::move(rerooting.paths);

    std::vector<std::optional<int64_t>> outermost(profile.threads.size());
    std::unordered_set<uint64_t> timed;
    for (const Entry& entry : entries)
        if (entry.measure.total > 0) timed.insert(pair_key(entry.thread, entry.path));
    for (const Entry& entry : entries) {
        const bool is_inner = timed.count(pair_key(entry.thread, profile.paths.parent(entry.path)));
        outermost[entry.thread] =
            outermost[entry.thread].value_or(0) + (is_inner ? 0 : entry.measure.total);
    }
    std::vector<uint32_t> numbers(outermost.size(), none);
    uint32_t next = 0;
    keep_if(profile.threads, [&](size_t at) {
        if (!outermost[at]) return false;
        profile.threads[at].tracked = std::min(profile.threads[at].tracked, *outermost[at]);
        numbers[at] = next++;
        return true;
    });
    for (Entry& entry : entries) entry.thread = numbers[entry.thread];
    for (SampledThread& sampled : profile.samples)
        if (sampled.timed != none) sampled.timed = numbers[sampled.timed];
    const auto renumber = [&](auto& items) {
        keep_if(items,
                [&](size_t at) { return (items[at].thread = numbers[items[at].thread]) != none; });
    };
    renumber(profile.events);
    renumber(profile.details.calls);
}

void drop_automatic_scopes(Profile& profile) {
    std::vector<Entry>& entries = profile.entries;
    if (!any_in(entries, [](auto& entry) { return entry.is_automatic; })) return;
    // Collectors' entries are not marked, and go with those that hold the times.
    std::unordered_set<uint64_t> hidden;
    std::unordered_map<uint64_t, size_t> kept, on_gpu;
    const auto key_of = [](const Entry& entry) { return pair_key(entry.thread, entry.path); };
    for (const Entry& entry : entries)
        if (entry.is_automatic) hidden.insert(key_of(entry));
    for (size_t at = 0; at < entries.size(); ++at) {
        const Measure& measure = entries[at].measure;
        if (measure.gpu) on_gpu.emplace(key_of(entries[at]), at);
        if (entries[at].is_automatic ||
            (measure.finished.calls == 0 && measure.open == 0 && measure.total == 0))
            continue;
        kept.emplace(key_of(entries[at]), at);
        hidden.erase(key_of(entries[at]));
    }
    const auto goes = [&](const Entry& entry) {
        return entry.is_automatic || hidden.count(key_of(entry));
    };
    for (Entry& entry : entries) {
        if (!goes(entry)) continue;
        uint32_t above = profile.paths.parent(entry.path);
        while (above != none && hidden.count(pair_key(entry.thread, above)))
            above = profile.paths.parent(above);
        const uint64_t key = pair_key(entry.thread, above);
        if (on_gpu.count(key)) entries[on_gpu[key]].measure.gpu.self += entry.measure.gpu.self;
        if (!kept.count(key)) continue;
        Measure& parent = entries[kept[key]].measure;
        parent.self += entry.measure.self;
        const bool has_own_counts =
            entry.category != none && profile.categories[entry.category] == "phase,generate";
        if (has_own_counts) continue;
        for (const Figure& figure : entry.measure.figures) add_figure(parent.figures, figure);
    }
    // One that shares its path with a scope of the program's must not take that path away.
    erase_where(entries, [&](const Entry& entry) {
        return entry.is_automatic && !hidden.count(key_of(entry));
    });
    for (Entry& entry : entries) entry.predates = entry.predates || goes(entry);
}

Profile with_oldest_workers_merged(Profile workers) {
    workers.processes.resize(std::min(workers.processes.size(), workers_kept_apart));
    erase_where(workers.open_scopes,
                [](auto& scope) { return scope.process >= workers_kept_apart; });
    workers.standings.clear();
    erase_where(workers.resources, [](auto& one) { return one.process >= workers_kept_apart; });
    workers.devices = device_usage(workers);
    workers.streams.clear();
    const uint32_t apart = merge_oldest_threads(workers);
    merge_earlier_samples(workers, apart);
    const auto goes = [&](const Event& one) { return one.thread >= apart || one.stream != none; };
    count_loss(workers, Loss::events, erase_where(workers.events, goes));
    merge_operator_details(workers);
    return workers;
}

Profile with_earlier_workers(Profile latest, const Profile& earlier) {
    std::vector<std::string> warnings = latest.warnings;
    for (const std::string& warning : earlier.warnings)
        if (warnings.size() < worker_warnings_kept &&
            std::count(warnings.begin(), warnings.end(), warning) == 0)
            warnings.push_back(warning);
    std::vector<Profile> both;
    both.push_back(std::move(latest));
    both.push_back(earlier);
    Profile all = merge_profiles(std::move(both));
    all.warnings = std::move(warnings);
    return all;
}

}  // namespace scopeline::detail
