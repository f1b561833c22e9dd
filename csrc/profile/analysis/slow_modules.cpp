#include "profile/analysis/slow_modules.hpp"

#include <set>

namespace scopeline::detail {
namespace {

constexpr double slow_ratio = 4, slow_ratio_of_one_call = 10;
constexpr uint64_t calls_for_a_mean = 10;  // of fewer, each has to be slow
constexpr size_t modules_to_judge_one_call = 3;

// A time that its calls take at least, warm-up and noise aside. The first module to run also pays
// for what the others then find ready.
double settled_time(const ModulePace& pace, bool ran_first) {
    if (ran_first && pace.steady_calls == 0) return 0;
    if (pace.calls.calls < calls_for_a_mean) return double(pace.calls.min);
    return ran_first ? double(pace.calls.percentile(50)) : pace.steady_mean();
}

void find_slow_modules(const ModuleList& members, const ModulePaces& paces, size_t pass,
                       double least_excess, std::set<uint32_t>& slow) {
    std::vector<double> means;
    int64_t first_end = INT64_MAX;
    for (uint32_t member : members)
        if (const ModulePace& pace = paces[member][pass]; pace.calls.calls > 0) {
            means.push_back(pace.steady_mean());
            first_end = std::min(first_end, pace.first_end);
        }
    if (means.size() < 2) return;
    const auto usual = means.begin() + ptrdiff_t((means.size() - 1) / 2);
    std::nth_element(means.begin(), usual, means.end());

    for (uint32_t member : members) {
        const ModulePace& pace = paces[member][pass];
        const bool once = pace.steady_calls == 0;
        if (pace.calls.calls == 0 || (once && means.size() < modules_to_judge_one_call)) continue;
        const double time = settled_time(pace, pace.first_end == first_end);
        if (time > *usual * (once ? slow_ratio_of_one_call : slow_ratio) &&
            (time - *usual) * double(pace.calls.calls) >= least_excess)
            slow.insert(member);
    }
}

}  // namespace

void ModulePace::add(const Distribution& of_a_thread, int64_t end) {
    first_end = std::min(first_end, end);
    if (of_a_thread.calls == 0) return;
    calls.merge(of_a_thread);
    steady_calls += of_a_thread.calls - 1;
    steady_time += of_a_thread.sum - std::min(std::abs(of_a_thread.max), of_a_thread.sum);
}

double ModulePace::steady_mean() const {
    return steady_calls > 0 ? double(steady_time) / double(steady_calls) : calls.mean();
}

std::vector<ModuleList> set_slow_modules_apart(const ModuleList& members,
                                               const std::vector<ModuleNode>& nodes,
                                               const ModulePaces& paces, double least_excess) {
    std::set<uint32_t> slow;
    for (size_t pass = 0; pass < module_passes; ++pass)
        find_slow_modules(members, paces, pass, least_excess, slow);

    std::vector<ModuleList> lists(1);
    std::set<std::string_view> usual_names;
    for (uint32_t member : members)
        if (!slow.count(member)) {
            lists.front().push_back(member);
            usual_names.insert(nodes[member].name);
        }
    // One position that is slow in every block, such as a wider layer, is still one row.
    std::map<std::string_view, ModuleList> everywhere;
    for (uint32_t member : slow) {
        if (usual_names.count(nodes[member].name))
            lists.push_back({member});
        else
            everywhere[nodes[member].name].push_back(member);
    }
    for (auto& item : everywhere) lists.push_back(std::move(item.second));
    if (lists.front().empty()) lists.erase(lists.begin());
    return lists;
}

}  // namespace scopeline::detail
