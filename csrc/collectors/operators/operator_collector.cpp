#include "collectors/operators/operator_collector.hpp"

#include "base/limits.hpp"
#include "base/text.hpp"
#include "collectors/gpu/gpu_collector.hpp"
#include "profile/analysis/operator_rows.hpp"
#include "profile/roles.hpp"

namespace scopeline::detail {
namespace {

using detail::mixed;

uint64_t mixed(uint64_t hash, const std::string& text) {
    return mixed(hash, std::hash<std::string>{}(text));
}

uint64_t mixed(uint64_t hash, const std::vector<ArrayInfo>& arrays) {
    for (const ArrayInfo& array : arrays) {
        hash = mixed(mixed(mixed(hash, array.name), array.dtype), array.device);
        for (int64_t dim : array.dims) hash = mixed(hash, uint64_t(dim));
    }
    return mixed(hash, arrays.size());
}

bool is_operator(const Node& node) {
    const std::string_view role = role_in(node.category);
    return role == roles::module || role == roles::function;
}

SCOPELINE_AT_LOAD RegisterCollector
    operator_kind([](const Options& options) -> std::shared_ptr<Collector> {
        if (!options.shapes && !options.memory) return nullptr;
        auto collector =
            std::make_shared<OperatorCollector>(options.shapes, options.memory, options.events);
        collector->is_automatic = options.automatic;
        return collector;
    });

}  // namespace

KeyedDescription::KeyedDescription(Description description)
    : Description(std::move(description)), inputs_key(mixed(1, inputs) | 1) {
    key = mixed(inputs_key, outputs);
    for (const Argument& argument : arguments)
        key = mixed(mixed(key, argument.name), argument.value);
}

std::shared_ptr<Collector> OperatorCollector::reset(Ticks) {
    auto taken = std::make_shared<OperatorCollector>(shapes, memory, most_calls_);
    const std::lock_guard lock(mutex_);
    std::swap(contents_, taken->contents_);
    return taken;
}

void OperatorCollector::stop() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
}

std::string OperatorCollector::add(const FinishedCall& call) {
    const std::lock_guard lock(mutex_);
    if (closed_) return "";
    const uint32_t owner = owner_of(call.node);
    if (owner == none) return ++contents_.losses[size_t(Loss::operators)], "";

    if (shapes) add_shape(owner, call);
    const auto holds_array = [](const OutputSizes& sizes) { return sizes.real >= 0; };
    if (memory && std::any_of(call.sizes.begin(), call.sizes.end(), holds_array)) {
        const char* placement = placement_of(*call.description);
        contents_.memory.try_emplace({owner, placement}, MemoryEntry{owner, placement})
            .first->second.merge_later(1, call.sizes, call.sizes);
    }
    return contents_.operators[owner].id;
}

// An id is the position among the operators in the enclosing one, after that one's id.
uint32_t OperatorCollector::owner_of(const Node& node) {
    Contents& all = contents_;
    if (const auto known = all.owners_by_node.find(node.key); known != all.owners_by_node.end())
        return known->second;
    if (all.paths.size() >= limits::paths || all.operators.size() >= limits::paths) return none;
    if (all.owners_by_node.size() >= limits::finished_entries) all.owners_by_node.clear();

    const Node* above = node.parent;
    while (above && !is_operator(*above)) above = above->parent;
    const uint32_t outer = above ? owner_of(*above) : none;
    const uint32_t path = intern_path(all.paths, node);
    const std::string_view given = type_in(node.category);
    std::string type = as_text(given.empty() ? node.name : given);
    auto known = all.owners_by_path.find({path, type});
    if (known == all.owners_by_path.end()) {
        const std::string prefix = outer == none ? "" : all.operators[outer].id + '-';
        all.operators.push_back({path, type, prefix + std::to_string(all.child_counts[outer]++)});
        known =
            all.owners_by_path.emplace(std::pair(path, std::move(type)), all.operators.size() - 1)
                .first;
    }
    return all.owners_by_node[node.key] = known->second;
}

void OperatorCollector::add_shape(uint32_t owner, const FinishedCall& call) {
    Contents& all = contents_;
    uint64_t key = mixed(call.description->inputs_key, owner);
    const bool full = all.shapes.size() >= limits::shapes && !all.shapes_by_key.count(key);
    if (full) key = mixed(0, owner), ++all.losses[size_t(Loss::shapes)];
    auto known = all.shapes_by_key.find(key);
    if (known == all.shapes_by_key.end()) {
        all.shapes.push_back({owner, nullptr});
        known = all.shapes_by_key.emplace(key, all.shapes.size() - 1).first;
    }
    Shape& shape = all.shapes[known->second];
    if (!full) shape.latest = call.description;
    shape.ticks.add(int64_t(ticks_between(call.start, call.end)));

    if (most_calls_ == 0) return;
    if (all.calls.size() == most_calls_) {
        all.calls.pop_front();
        ++all.losses[size_t(Loss::operator_calls)];
    }
    all.calls.push_back({owner, call.description, call.serial, call.start, call.end});
}

void OperatorCollector::add_to(Snapshot& snapshot) const {
    Profile& profile = snapshot.profile;
    const TimeScale& scale = snapshot.scale;
    std::unique_lock lock(mutex_);
    Contents all = contents_;
    lock.unlock();
    if (profile.threads.empty()) return;
    for (size_t loss = 0; loss < loss_kinds; ++loss)
        count_loss(profile, Loss(loss), all.losses[loss]);

    GpuTimesByShape gpu;
    for_each_of_kind<GpuCollector>(
        snapshot.collectors, [&](const auto& times) { gpu = times.times_by_shape(profile.paths); });
    OperatorDetails& details = profile.details;
    const std::vector<uint32_t> paths = profile.paths.intern_all(all.paths);
    details.operators = std::move(all.operators);
    for (Operator& one : details.operators) one.path = paths[one.path];
    for (auto& [key, entry] : all.memory) details.memory.push_back(std::move(entry));

    std::unordered_map<uint64_t, uint32_t> numbers;
    const auto number_of = [&](const DescriptionRef& description) {
        if (!description) return none;
        const auto [at, added] = numbers.try_emplace(description->key, uint32_t(numbers.size()));
        if (added) details.descriptions.push_back(*description);
        return at->second;
    };
    for (const auto& [owner, latest, ticks] : all.shapes) {
        const auto time = [&](int64_t count) { return scale.duration(Ticks(count)); };
        details.shapes.push_back(
            {owner,
             number_of(latest),
             {ticks.calls, time(ticks.total), time(ticks.min), time(ticks.max)}});
        const auto on_gpu =
            gpu.find({details.operators[owner].path, latest ? latest->inputs_key : 0});
        if (on_gpu != gpu.end()) details.shapes.back().gpu = on_gpu->second;
    }
    for (const Call& call : all.calls) {
        const int64_t start = scale.position(call.start);
        details.calls.push_back({call.owner, number_of(call.description),
                                 thread_with(snapshot.serials, call.serial), start,
                                 std::max<int64_t>(scale.position(call.end) - start, 0)});
    }
}

}  // namespace scopeline::detail
