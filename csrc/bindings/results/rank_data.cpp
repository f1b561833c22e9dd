// A profile's ranks, side by side.
#include "bindings/results/profile_data.hpp"
#include "bindings/results/records.hpp"
#include "profile/analysis/processes.hpp"
#include "profile/analysis/ranks.hpp"
#include "profile/analysis/rows.hpp"
#include "profile/analysis/waits.hpp"

namespace scopeline::detail {
namespace {

nb::list rank_records(const ProfileData& data) {
    static RecordType record("scopeline.Rank"), wait("scopeline.WaitingScope");
    const std::optional<int64_t> uncertainty = alignment_of(*data.profile).error;
    const auto wait_of = [](const WaitingScope& scope) {
        return wait("path"_f = scope.path, "is_automatic"_f = scope.is_automatic,
                    "calls"_f = scope.calls.calls, "finished_ns"_f = scope.calls.sum,
                    "max_ns"_f = scope.calls.max, "first_end_ns"_f = scope.first_end,
                    "squared_deviations"_f = scope.calls.squared_deviations);
    };
    return list_of(summarise_ranks(*data.profile), [&](const RankSummary& rank) {
        int64_t waiting = 0;
        for (const WaitingScope& scope : rank.waits) waiting += scope.in_steps;
        return record("kind"_f = "rank", "rank"_f = rank.rank, "host"_f = unless_empty(rank.host),
                      "steps"_f = only_if(rank.steps > 0, rank.steps), "wall_ns"_f = rank.wall,
                      "tracked_ns"_f = rank.tracked, "incomplete"_f = rank.incomplete,
                      "waiting_ns"_f = only_if(!rank.waits.empty(), waiting),
                      "clock_uncertainty_ns"_f = uncertainty,
                      "waits"_f = list_of(rank.waits, wait_of));
    });
}

nb::list scopes_in_ranks(const ProfileData& data, const Query& query) {
    static RecordType record("scopeline.ScopeInRanks");
    const Profile& profile = *data.profile;
    const auto spreads = spreads_over(summarise_ranks(profile), profile);
    nb::list scopes;
    for (const Row& row : spreads.empty() ? std::vector<Row>() : select_rows(profile, query)) {
        const auto found = spreads.find(pair_key(row.path, row.on_gpu));
        if (found == spreads.end()) continue;
        const RankSpread& spread = found->second;
        scopes.append(record("kind"_f = "scope", "path"_f = profile.paths.joined(row.path),
                             "device"_f = device_name(row.on_gpu), "ranks"_f = spread.ranks,
                             "min_ns"_f = spread.min, "median_ns"_f = spread.median,
                             "max_ns"_f = spread.max, "min_rank"_f = spread.min_rank,
                             "max_rank"_f = spread.max_rank, "totals"_f = array_of(spread.totals)));
    }
    return scopes;
}

}  // namespace

void bind_rank_data(nb::class_<ProfileData>& type) {
    type.def("ranks", rank_records)
        .def("scopes_in_ranks", scopes_in_ranks)
        .def("waiting_paths",
             [](const ProfileData& data) {
                 return list_of(waiting_paths(*data.profile),
                                [](bool one) { return nb::bool_(one); });
             })
        .def_prop_ro("world_size",
                     [](const ProfileData& data) {
                         uint32_t size = data.profile->world_size;
                         for (const Process& one : data.profile->processes)
                             if (one.rank != none) size = std::max(size, one.world_size);
                         return size;
                     })
        .def_prop_ro("alignment_note",
                     [](const ProfileData& data) { return to_str(alignment_note(*data.profile)); });
}

}  // namespace scopeline::detail
