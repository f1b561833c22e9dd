#include "profile/analysis/layers.hpp"

#include <array>
#include <set>

#include "profile/analysis/module_phases.hpp"
#include "profile/roles.hpp"

namespace scopeline::detail {
namespace {

constexpr double least_share_of_a_slow_module = 0.01;  // of its model's time

// The finished calls of one module in one pass.
struct ModulePace {
    Distribution calls;
    int64_t first_end = INT64_MAX;
    // Without each thread's longest call, which a warm-up or a hiccup may explain.
    uint64_t steady_calls = 0;
    int64_t steady_time = 0;

    void add(const Distribution& of_a_thread, int64_t end, int64_t paused) {
        first_end = std::min(first_end, end);
        if (of_a_thread.calls == 0) return;
        calls.merge(of_a_thread);
        steady_calls += of_a_thread.calls - 1;
        steady_time += of_a_thread.sum -
                       std::min(std::max(std::abs(of_a_thread.max), paused), of_a_thread.sum);
    }

    double steady_mean() const {
        return steady_calls > 0 ? double(steady_time) / double(steady_calls) : calls.mean();
    }
};

using ModulePaces = std::vector<std::array<ModulePace, module_passes>>;  // by node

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

// The members, with the slow ones apart. Less than `least_excess` in all is not worth a row.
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

void add_pass(PassTime& sum, const PassTime& more) {
    sum = {sum.calls + more.calls, sum.total + more.total, sum.self + more.self,
           sum.measured || more.measured, std::move(sum.figures)};
    add_figures(sum.figures, more.figures);
}

bool is_of_layers(const Figure& figure) {
    for (const char* group :
         {groups::flops, groups::bytes, groups::no_formula, groups::uncounted, groups::tensors})
        if (figure.group == group) return true;
    return false;
}

bool covers_callees(const Figure& figure) {
    return figure.group == groups::tensors && (figure.name == "peak" || figure.name == "saved");
}

// The bytes that different modules hold add up, and only a peak does not.
Figures beside_others(Figures figures) {
    for (Figure& figure : figures) figure.is_peak = figure.is_peak && figure.name == "peak";
    return figures;
}

PassTime& pass_of(LayerRow& row, ModulePass pass) {
    return pass == ModulePass::forward    ? row.forward
           : pass == ModulePass::backward ? row.backward
                                          : row.recompute;
}

class LayerMaker {
  public:
    LayerMaker(const Profile& profile, bool host)
        : profile_(profile),
          modules_(profile),
          phases_(modules_),
          nodes_(phases_.nodes),
          times_(nodes_.size()),
          paces_(nodes_.size()) {
        result_.on_gpu = !host && has_gpu_layers();
        for (const Entry& entry : profile.entries) note_pause(entry);
    }

    Layers make() && {
        for (size_t at = 0; at < profile_.entries.size(); ++at)
            add(profile_.entries[at], modules_.of_entry[at]);
        add_figures_to_callers();
        add_layer_rows();
        std::vector<LayerRow>& rows = result_.rows;
        for (auto& item : rest_) rows.push_back(std::move(item.second));
        const auto first_type = ptrdiff_t(rows.size());
        for (uint32_t node = 0; node < nodes_.size(); ++node)
            if (const auto type = types_.find(type_key(node)); type != types_.end())
                ++type->second.modules;
        for (auto& item : types_) rows.push_back(std::move(item.second));
        std::stable_sort(
            rows.begin() + first_type, rows.end(),
            [](const auto& left, const auto& right) { return left.self() > right.self(); });
        return std::move(result_);
    }

  private:
    using Key = std::pair<std::string, std::string>;  // the phase's prefix, and a name

    Key type_key(uint32_t node) const { return {phases_.phases[node].prefix, nodes_[node].type}; }

    // Models that were timed only as phases say nothing of their layers.
    bool has_gpu_layers() const {
        bool has_inner = false, has_timed_model = false;
        for (size_t at = 0; at < profile_.entries.size(); ++at) {
            if (modules_.of_entry[at] == none) continue;
            const Entry& entry = profile_.entries[at];
            const bool is_inner = modules_.places[entry.path].owner != none;
            if (is_inner && entry.measure.gpu) return true;
            has_inner = has_inner || is_inner;
            has_timed_model = has_timed_model || entry.measure.gpu;
        }
        return has_timed_model && !has_inner;
    }

    // A collection, a compilation or a wait is not the work of the layer that it interrupts.
    static bool is_pause(std::string_view category) {
        return category == collection_category || category == "phase,compile" ||
               category == communication_category;
    }

    bool is_in_pause(uint32_t path) const {
        while (path != none && !is_pause(modules_.places[path].category))
            path = profile_.paths.parent(path);
        return path != none;
    }

    int64_t total_of(const Measure& measure) const {
        return result_.on_gpu ? measure.gpu.total : measure.total;
    }

    void note_pause(const Entry& entry) {
        uint32_t above = profile_.paths.parent(entry.path);
        if (!is_pause(modules_.places[entry.path].category) || is_in_pause(above)) return;
        for (; above != none; above = profile_.paths.parent(above))
            pauses_[pair_key(entry.thread, above)] += total_of(entry.measure);
    }

    void add(const Entry& entry, uint32_t route) {
        if (is_in_pause(entry.path)) return;
        const Measure& measure = entry.measure;
        int64_t paused = 0;
        if (const auto found = pauses_.find(pair_key(entry.thread, entry.path));
            found != pauses_.end()) {
            paused = std::min(found->second, total_of(measure));
            found->second -= paused;
        }
        const Distribution& calls = result_.on_gpu ? measure.gpu.finished : measure.finished;
        PassTime time{calls.calls, total_of(measure) - paused,
                      result_.on_gpu ? measure.gpu.self : measure.self,
                      !result_.on_gpu || bool(measure.gpu), measure.figures};
        const ModuleRoutes::Place& here = modules_.places[entry.path];
        erase_where(time.figures, [](const Figure& one) { return !is_of_layers(one); });
        if (route != none) {
            paces_[phases_.node_of[route]][size_t(modules_.routes[route].pass)].add(
                calls, measure.first_end, paused);
            add_to_module(route, time);
            if (here.recomputed && modules_.places[here.owner].route == none)
                add_to_callers(route, time.total);
        } else if (ModuleRoutes::is_rest(here.category)) {
            add_to_rest(entry.path, time);
        } else if (here.owner != none) {
            erase_where(time.figures, covers_callees);
            const PassTime self{0, 0, time.self, time.measured, time.figures};
            const uint32_t owner = modules_.places[here.owner].route;
            owner == none ? add_to_rest(here.owner, self) : add_to_module(owner, self);
        } else {
            return;
        }
        result_.whole += time.self;
    }

    void add_to_module(uint32_t route, PassTime time) {
        const uint32_t node = phases_.node_of[route];
        const ModuleRoute& own = modules_.routes[route];
        add_pass(times_[node][size_t(own.pass)], time);
        if (is_inside_its_class(route)) time.total = 0;
        erase_where(time.figures, [](const Figure& one) { return one.group == groups::tensors; });
        const Key key = type_key(node);
        LayerRow& row = types_
                            .try_emplace(key, LayerRow{LayerRow::Kind::type, key.first + own.type,
                                                       own.type, phases_.phases[node].whole})
                            .first->second;
        add_pass(pass_of(row, own.pass), time);
    }

    bool is_inside_its_class(uint32_t route) const {
        const Key key = type_key(phases_.node_of[route]);
        while ((route = modules_.routes[route].caller) != none)
            if (ran_[route] && modules_.routes[route].type == key.second &&
                type_key(phases_.node_of[route]) == key)
                return true;
        return false;
    }

    // They did not run again themselves, but a layer's time includes what it calls.
    void add_to_callers(uint32_t route, int64_t total) {
        while ((route = modules_.routes[route].caller) != none)
            add_pass(times_[phases_.node_of[route]][size_t(ModulePass::recompute)],
                     {0, total, 0, true});
    }

    // A node comes after its caller.
    void add_figures_to_callers() {
        for (auto& passes : times_)
            for (PassTime& pass : passes) pass.figures = beside_others(std::move(pass.figures));
        for (size_t node = nodes_.size(); node-- > 0;)
            for (size_t pass = 0; nodes_[node].caller != none && pass < module_passes; ++pass) {
                Figures inner = times_[node][pass].figures;
                erase_where(inner, covers_callees);
                add_figures(times_[nodes_[node].caller][pass].figures, inner);
            }
    }

    void add_to_rest(uint32_t path, const PassTime& time) {
        const ModuleRoutes::Place& here = modules_.places[path];
        const ModulePhase phase = phases_.of_rest(here.scopes);
        const std::string name = phase.prefix + profile_.paths.name(path);
        LayerRow& row =
            rest_.try_emplace(name, LayerRow{LayerRow::Kind::rest, name, "", phase.whole})
                .first->second;
        const bool recomputed = here.recomputed || here.category == roles::recompute;
        add_pass(recomputed ? row.recompute : row.backward, time);
    }

    double time_of_its_model(uint32_t node) const {
        while (nodes_[node].caller != none) node = nodes_[node].caller;
        double total = 0;
        for (const PassTime& pass : times_[node]) total += double(pass.total);
        return total;
    }

    void add_layer_rows() {
        const std::vector<ModuleGroup> groups = group_modules(nodes_, [&](const ModuleList& alike) {
            return set_slow_modules_apart(
                alike, nodes_, paces_,
                least_share_of_a_slow_module * time_of_its_model(alike.front()));
        });
        std::vector<LayerRow> rows;
        std::vector<std::vector<uint32_t>> callees(groups.size());
        std::vector<uint32_t> pending;
        for (uint32_t at = 0; at < groups.size(); ++at) {
            const ModuleList& members = groups[at].members;
            LayerRow& row = rows.emplace_back(LayerRow{
                LayerRow::Kind::layer, whole_name_of(at, groups, nodes_), nodes_[members[0]].type,
                phases_.phases[members[0]].whole, members.size()});
            for (uint32_t member : members)
                for (size_t pass = 0; pass < module_passes; ++pass)
                    add_pass(pass_of(row, ModulePass(pass)), times_[member][pass]);
            (groups[at].caller == none ? pending : callees[groups[at].caller]).push_back(at);
        }
        const auto largest_last = [&](std::vector<uint32_t>& siblings) {
            std::sort(siblings.begin(), siblings.end(), [&](uint32_t left, uint32_t right) {
                return std::pair(rows[left].total(), right) < std::pair(rows[right].total(), left);
            });
        };
        for (largest_last(pending); !pending.empty();) {
            const uint32_t at = pending.back();
            pending.pop_back();
            largest_last(callees[at]);
            pending.insert(pending.end(), callees[at].begin(), callees[at].end());
            result_.rows.push_back(std::move(rows[at]));
        }
    }

    // False for the callers of a recomputed module.
    std::vector<bool> routes_that_ran() const {
        std::vector<bool> ran(modules_.routes.size());
        for (uint32_t route : modules_.of_entry)
            if (route != none) ran[route] = true;
        return ran;
    }

    const Profile& profile_;
    const ModuleRoutes modules_;
    const ModulePhases phases_;
    const std::vector<ModuleNode>& nodes_;
    const std::vector<bool> ran_ = routes_that_ran();
    std::vector<std::array<PassTime, module_passes>> times_;  // by node
    ModulePaces paces_;
    std::unordered_map<uint64_t, int64_t> pauses_;  // the time of those below, by thread and path
    std::map<Key, LayerRow> types_;
    std::map<std::string, LayerRow> rest_;
    Layers result_;
};

}  // namespace

Layers layers_of(const Profile& profile, bool host) { return LayerMaker(profile, host).make(); }

}  // namespace scopeline::detail
