#include "profile/analysis/earlier_workers.hpp"

#include "profile/analysis/device_usage.hpp"
#include "profile/analysis/merge.hpp"
#include "profile/analysis/operator_rows.hpp"
#include "profile/losses.hpp"

namespace scopeline::detail {
namespace {

constexpr size_t workers_kept_apart = 4, worker_warnings_kept = 16;

// Returns how many threads stay apart. They come in the order of their processes.
uint32_t merge_oldest_threads(Profile& workers) {
    std::vector<Thread>& threads = workers.threads;
    const auto is_apart = [&](const Thread& thread) {
        return std::any_of(
            workers.processes.begin(), workers.processes.end(),
            [&](const Process& one) { return thread.process == "pid " + std::to_string(one.pid); });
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

Profile with_oldest_workers_merged(Profile workers) {
    workers.processes.resize(std::min(workers.processes.size(), workers_kept_apart));
    std::vector<OpenScope>& open = workers.open_scopes;
    open.erase(
        std::remove_if(open.begin(), open.end(),
                       [](const OpenScope& scope) { return scope.process >= workers_kept_apart; }),
        open.end());

    workers.devices = device_usage(workers);
    workers.streams.clear();
    const uint32_t apart = merge_oldest_threads(workers);
    std::vector<Event>& events = workers.events;
    const auto gone = std::remove_if(events.begin(), events.end(), [&](const Event& event) {
        return event.thread >= apart || event.stream != none;
    });
    count_loss(workers, Loss::events, uint64_t(events.end() - gone));
    events.erase(gone, events.end());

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
