#include "profile/layers.hpp"

#include <set>

#include "profile/roles.hpp"

namespace scopeline::detail {
namespace {

// "h.11/attn" becomes "h.*/attn".
std::string folded(const std::string& name) {
    std::string result;
    for (size_t from = 0, to; from <= name.size(); from = to + 1) {
        to = std::min(name.find_first_of("./", from), name.size());
        const bool is_number = to > from && name.find_first_not_of("0123456789", from) >= to;
        result += is_number ? "*" : name.substr(from, to - from);
        if (to < name.size()) result += name[to];
    }
    return result;
}

bool is_module(std::string_view category) {
    const std::string_view role = role_in(category);
    return (role == roles::module || role == roles::backward) && !type_in(category).empty();
}

bool is_rest(std::string_view category) {
    return category == roles::recompute || category == roles::unattributed;
}

class LayerMaker {
  public:
    LayerMaker(const Profile& profile, bool host)
        : profile_(profile), places_(profile.paths.size()) {
        for (const Entry& entry : profile.entries) {
            const std::string_view category = category_of(entry);
            if (!category.empty()) places_[entry.path].category = category;
            if (!host && is_module(category) && entry.measure.gpu) result_.on_gpu = true;
        }
        for (uint32_t path = 0; path < places_.size(); ++path) place(path);
    }

    Layers make() && {
        for (const Entry& entry : profile_.entries) add(entry);
        add_recompute_to_callers();
        std::map<Rank, Group*> ranked;
        for (auto& [key, group] : layers_) ranked.emplace(rank_in_tree(key, group), &group);
        std::vector<LayerRow>& rows = result_.rows;
        for (auto& item : ranked) rows.push_back(finished(*item.second));
        for (auto& [name, group] : rest_) rows.push_back(group.row);
        const auto first_type = ptrdiff_t(rows.size());
        for (auto& [name, group] : types_) {
            rows.push_back(finished(group));
            rows.back().name = name;
        }
        std::stable_sort(
            rows.begin() + first_type, rows.end(),
            [](const auto& left, const auto& right) { return left.self() > right.self(); });
        return std::move(result_);
    }

  private:
    using Key = std::pair<std::string, std::string>;  // folded name and class
    using Rank = std::vector<std::pair<int64_t, Key>>;

    struct Place {
        std::string_view category;
        uint32_t owner = none;  // the nearest module or rest row above, which has its self time
        bool recomputed = false;
        std::string module;  // the names of the modules down to it
    };

    struct Group {
        LayerRow row;
        std::set<std::string> modules{};
    };

    std::string_view category_of(const Entry& entry) const {
        return entry.category == none ? std::string_view() : profile_.categories[entry.category];
    }

    void place(uint32_t path) {
        Place& here = places_[path];
        if (const uint32_t parent = profile_.paths.parent(path); parent != none) {
            const Place& above = places_[parent];
            const bool owns = is_module(above.category) || is_rest(above.category);
            here.owner = owns ? parent : above.owner;
            here.recomputed = above.recomputed || above.category == roles::recompute;
        }
        if (!is_module(here.category)) return;
        // A backward pass inside a forward one starts again from the model.
        const bool continues =
            here.owner != none && role_in(places_[here.owner].category) == role_in(here.category);
        here.module =
            (continues ? places_[here.owner].module + '/' : "") + profile_.paths.name(path);
    }

    bool is_inside_its_class(uint32_t path, std::string_view category) const {
        for (uint32_t above = places_[path].owner; above != none; above = places_[above].owner)
            if (places_[above].category == category) return true;
        return false;
    }

    void add(const Entry& entry) {
        const Measure& measure = entry.measure;
        const GpuMeasure& gpu = measure.gpu;
        PassTime time = result_.on_gpu
                            ? PassTime{gpu.finished.calls, gpu.total, gpu.self}
                            : PassTime{measure.finished.calls, measure.total, measure.self};
        uint32_t path = entry.path;
        std::string_view category = category_of(entry);
        if (!is_module(category) && !is_rest(category)) {
            if ((path = places_[path].owner) == none) return;
            category = places_[path].category;
            time = {0, 0, time.self};
        }
        result_.whole += time.self;
        const Place& here = places_[path];
        const bool recomputed = here.recomputed || category == roles::recompute;
        const auto add_to = [&](Group& group, bool nested) {
            LayerRow& row = group.row;
            PassTime& pass = role_in(category) == roles::module && !recomputed ? row.forward
                             : recomputed                                      ? row.recompute
                                                                               : row.backward;
            pass = {pass.calls + time.calls, pass.total + (nested ? 0 : time.total),
                    pass.self + time.self, true};
            group.modules.insert(here.module);
        };
        const auto group_in = [](auto& groups, const auto& key, LayerRow row) -> Group& {
            return groups.try_emplace(key, Group{std::move(row)}).first->second;
        };
        if (is_rest(category)) {
            const std::string& name = profile_.paths.name(path);
            return add_to(group_in(rest_, name, {LayerRow::Kind::rest, name, ""}), false);
        }
        const std::string type(type_in(category)), name = folded(here.module);
        add_to(group_in(layers_, std::pair(name, type), {LayerRow::Kind::layer, name, type}),
               false);
        if (!recomputed) classes_[here.module] = type;
        if (recomputed && is_rest(places_[here.owner].category))
            recomputed_[here.module] += time.total;
        add_to(group_in(types_, type, {LayerRow::Kind::type, type, type}),
               is_inside_its_class(path, category));
    }

    // The outermost first.
    std::vector<Key> callers_of(const std::string& module) const {
        std::vector<Key> callers;
        for (size_t end = 0; (end = module.find('/', end + 1)) != std::string::npos;)
            if (const auto caller = classes_.find(module.substr(0, end)); caller != classes_.end())
                callers.emplace_back(folded(caller->first), caller->second);
        return callers;
    }

    // They did not run again themselves, but a layer's time includes what it calls.
    void add_recompute_to_callers() {
        for (const auto& [module, total] : recomputed_)
            for (const Key& caller : callers_of(module)) {
                PassTime& pass = layers_.at(caller).row.recompute;
                pass = {pass.calls, pass.total + total, pass.self, true};
            }
    }

    Rank rank_in_tree(const Key& key, const Group& group) const {
        Rank rank;
        for (const Key& caller : callers_of(*group.modules.begin()))
            rank.emplace_back(-layers_.at(caller).row.total(), caller);
        rank.emplace_back(-group.row.total(), key);
        return rank;
    }

    static LayerRow finished(Group& group) {
        group.row.modules = group.modules.size();
        if (group.modules.size() == 1) group.row.name = *group.modules.begin();
        return std::move(group.row);
    }

    const Profile& profile_;
    std::vector<Place> places_;  // by path
    std::map<Key, Group> layers_;
    std::map<std::string, Group> types_, rest_;
    std::map<std::string, std::string> classes_;  // by module
    std::map<std::string, int64_t> recomputed_;   // by outermost module
    Layers result_;
};

}  // namespace

Layers layers_of(const Profile& profile, bool host) { return LayerMaker(profile, host).make(); }

}  // namespace scopeline::detail
