#include "profile/analysis/earlier_samples.hpp"

#include <functional>
#include <utility>

#include "base/limits.hpp"
#include "profile/losses.hpp"

namespace scopeline::detail {
namespace {

// A stack's first line is its state, which is all that the smallest keep.
uint64_t fold_rare_stacks(std::vector<SampledScope>& scopes) {
    std::vector<double> values;
    for (const SampledScope& scope : scopes)
        for (const Figure& figure : scope.figures) values.push_back(figure.value);
    if (values.size() <= limits::sampled_stacks) return 0;
    const auto cut = values.begin() + limits::sampled_stacks / 2;
    std::nth_element(values.begin(), cut, values.end(), std::greater<>());

    uint64_t folded = 0;
    for (SampledScope& scope : scopes) {
        Figures bare;
        folded += erase_where(scope.figures, [&](const Figure& figure) {
            const size_t end = figure.name.find('\n');
            if (figure.value > *cut || end == std::string::npos) return false;
            return add_figure(bare, {figure.group, figure.name.substr(0, end), figure.value}), true;
        });
        add_figures(scope.figures, bare);
    }
    return folded;
}

}  // namespace

void merge_earlier_samples(Profile& workers, uint32_t timed) {
    SampledThread rest{{"(earlier workers)"}, timed < workers.threads.size() ? timed : none};
    std::map<std::pair<uint32_t, uint32_t>, size_t> positions;  // by path and category
    for (SampledThread& sampled : std::exchange(workers.samples, {})) {
        if (any_in(workers.processes, [&](const Process& one) {
                return sampled.thread.process == "pid " + std::to_string(one.pid);
            })) {
            workers.samples.push_back(std::move(sampled));
            continue;
        }
        rest.thread.rank = sampled.thread.rank;
        for (const SampledScope& scope : sampled.scopes) {
            const auto [at, added] =
                positions.try_emplace({scope.path, scope.category}, rest.scopes.size());
            if (added) rest.scopes.push_back({scope.path, scope.category});
            add_figures(rest.scopes[at->second].figures, scope.figures);
        }
    }
    count_loss(workers, Loss::stacks, fold_rare_stacks(rest.scopes));
    if (!rest.scopes.empty()) workers.samples.push_back(std::move(rest));
}

}  // namespace scopeline::detail
