#include "collectors/samples/sample_table.hpp"

#include <functional>
#include "base/limits.hpp"
#include "base/text.hpp"
#include "os/process.hpp"

namespace scopeline::detail {

void SampleTable::add(const StackSample& sample) {
    KnownThread& thread = threads_[sample.thread];
    thread.system_id = sample.system_id;
    if (sample.log && thread.serial != sample.log->thread)
        thread.serial = sample.log->thread, thread.name = as_text(sample.log->name);
    if (sample.state != ThreadState::waiting) thread.running += sample.weight;
    torn_ += !sample.stack;

    Key key{sample.thread, path_of(sample.scope), none, sample.state,
            sample.stack ? sample.stack->whole : ""};
    if (sample.scope && !sample.scope->category.empty() &&
        categories_.size() < limits::sampled_paths)
        key.category = categories_.intern(none, as_text(sample.scope->category));
    const auto [cell, is_new] = cells_.try_emplace(std::move(key));
    if (is_new && sample.stack) cell->second.brief = sample.stack->brief;
    cell->second.time.add(sample.weight, stretches_);
    if (cells_.size() > limits::sampled_stacks) fold_stacks();
}

void SampleTable::add(const BlockingSample& sample) {
    Figure time{"_blocking", sample.stack, double(sample.weight)};
    if (blocks_.size() >= 3 * limits::blocking_stacks && !find_figure(blocks_, time))
        time.name.clear(), ++folded_;
    add_figure(blocks_, time);
    add_figure(blocks_, {"_longest block", time.name, double(sample.so_far), true});
    if (sample.is_first) add_figure(blocks_, {"_blocks", time.name, 1});
}

void SampleTable::add_beside_gil(const StackSample& sample) {
    Figure time{"_beside the GIL", state_name(sample.state) + sample.stack->whole,
                double(sample.weight)};
    if (beside_gil_.size() >= limits::blocking_stacks && !find_figure(beside_gil_, time))
        time.name.clear(), ++folded_;
    add_figure(beside_gil_, time);
}

void SampleTable::add(const CpuReading& reading) {
    CpuTally& tally = cpu_.try_emplace(reading.name, CpuTally{reading, {}, {}, {}}).first->second;
    tally.sum.add(reading.value, stretches_);
    tally.peak.add(reading.value, stretches_);
    tally.readings.add(1, stretches_);
}

uint32_t SampleTable::path_of(const Node* node) {
    if (!node) return none;
    const auto under = [&](uint32_t parent, std::string_view text) {
        const std::string name = as_text(text);
        if (paths_.size() < limits::sampled_paths && paths_.name_bytes() < limits::name_bytes)
            return paths_.intern(parent, name);
        const uint32_t known = paths_.find(parent, name);
        return known != none ? known : paths_.intern(none, std::string(overflow_name));
    };
    if (node->is_link)
        return along(node->trail, none,
                     [&](uint32_t above, const Trail& one) { return under(above, one.name); });
    const uint32_t parent = path_of(node->parent);
    return node->kind == Node::Kind::floor ? parent : under(parent, node->name);
}

void SampleTable::move_cell(Key key, Cell cell) {
    const auto [known, is_new] = cells_.try_emplace(std::move(key), cell);
    if (!is_new) known->second.time.add(cell.time, stretches_);
}

// The smallest lose their callers, then their function, and then their scope and thread. No time
// is lost, and a stack that comes late in a long run still finds room.
void SampleTable::fold_stacks() {
    constexpr size_t kept = limits::sampled_stacks / 2, enough = limits::sampled_stacks * 3 / 4;
    for (int round = 0; round < 3 && cells_.size() > enough; ++round) {
        std::vector<decltype(cells_)::node_type> all;
        all.reserve(cells_.size());
        while (!cells_.empty()) all.push_back(cells_.extract(cells_.begin()));
        std::nth_element(all.begin(), all.begin() + kept, all.end(), [](auto& left, auto& right) {
            return left.mapped().time.total() > right.mapped().time.total();
        });
        for (size_t at = 0; at < all.size(); ++at) {
            Key& key = all[at].key();
            Cell& cell = all[at].mapped();
            if (at >= kept) {
                if (round > 0) cell.brief.clear();
                folded_ += key.stack != cell.brief;
                key.stack = cell.brief;
                if (round > 1)
                    key = {merged_threads, paths_.intern(none, std::string(overflow_name)), none,
                           key.state, ""};
            }
            move_cell(std::move(key), std::move(cell));
        }
    }
}

void SampleTable::end_thread(uint64_t thread) {
    const auto known = threads_.find(thread);
    if (known == threads_.end()) return;
    known->second.has_ended = true;
    if (++ended_threads_ > limits::ended_sampled_threads) merge_ended_threads();
}

// The busier half stay apart.
void SampleTable::merge_ended_threads() {
    std::vector<std::pair<int64_t, uint64_t>> ended;
    for (const auto& [number, thread] : threads_)
        if (thread.has_ended) ended.emplace_back(thread.running, number);
    std::sort(ended.begin(), ended.end());
    ended_threads_ = ended.size() / 2;
    for (size_t at = 0; at < ended.size() - ended_threads_; ++at) threads_.erase(ended[at].second);

    std::vector<decltype(cells_)::node_type> moved;
    for (auto cell = cells_.begin(); cell != cells_.end();)
        threads_.count(cell->first.thread) ? void(++cell) : moved.push_back(cells_.extract(cell++));
    for (auto& cell : moved) {
        cell.key().thread = merged_threads;
        move_cell(std::move(cell.key()), std::move(cell.mapped()));
    }
}

void SampleTable::end_step(const EndedStep& step) {
    const uint64_t ended = stretches_.running++;
    if (!step.is_recorded) {
        stretches_.first_recorded = stretches_.running;
        return slow_steps_.clear();
    }
    const auto is_slow = [&](uint64_t number) {
        return any_in(step.slowest, [&](const SlowStep& one) { return one.number == number; });
    };
    if (!is_slow(step.step.number)) return;
    for (auto slow = slow_steps_.begin(); slow != slow_steps_.end();)
        slow = is_slow(slow->first) ? std::next(slow) : slow_steps_.erase(slow);

    std::vector<std::pair<int64_t, const Key*>> found;
    for (const auto& [key, cell] : cells_)
        if (cell.time.stretch == ended && cell.time.after > 0)
            found.emplace_back(cell.time.after, &key);
    std::sort(found.begin(), found.end(), std::greater<>());
    std::unordered_map<Key, int64_t, HashOfKey> kept;
    for (size_t at = 0; at < found.size(); ++at) {
        Key key = *found[at].second;
        if (at >= limits::sampled_stacks_of_step) key.stack.clear();
        kept[std::move(key)] += found[at].first;
    }
    slow_steps_[step.step.number].assign(kept.begin(), kept.end());
}

Figures SampleTable::cpu_figures() const {
    Figures figures;
    const auto part_of = [&](const auto& tally) {
        return stretches_.has_steps() ? tally.as_of(stretches_).steps : tally.total();
    };
    for (const auto& [name, tally] : cpu_) {
        const CpuReading& kind = tally.kind;
        const int64_t value = kind.is_peak ? part_of(tally.peak) : part_of(tally.sum);
        if (part_of(tally.readings) > 0)
            add_figure(figures, {"_cpu", kind.name, double(value) / kind.unit, kind.is_peak});
    }
    return figures;
}

void SampleTable::add_to(Snapshot& snapshot, int stepper) const {
    Profile& profile = snapshot.profile;
    count_loss(profile, Loss::torn_samples, torn_);
    count_loss(profile, Loss::stacks, folded_);

    // By thread, path and category; and then by group and name.
    using Named = std::map<std::pair<std::string, std::string>, double>;
    std::map<uint64_t, std::map<std::pair<uint32_t, uint32_t>, Named>> all;
    const auto add = [&](const Key& key, std::string group, int64_t time) {
        if (time <= 0) return;
        auto& scopes = all[threads_.count(key.thread) ? key.thread : merged_threads];
        scopes[{key.path, key.category}][{std::move(group), state_name(key.state) + key.stack}] +=
            double(time);
    };
    for (const auto& [key, cell] : cells_) {
        const StepTally<> time = cell.time.as_of(stretches_);
        add(key, "_start-up", time.start_up);
        add(key, "_steps", time.steps);
        add(key, "_after", time.after);
    }
    for (const auto& [number, cells] : slow_steps_)
        for (const auto& [key, time] : cells) add(key, "_step " + std::to_string(number), time);
    uint64_t stepping = UINT64_MAX;
    for (const auto& [number, thread] : threads_)
        if (thread.system_id == stepper) stepping = number;
    if (stepping != UINT64_MAX) all[stepping][{none, none}];

    const std::vector<uint32_t> paths = profile.paths.intern_all(paths_);
    const std::vector<uint64_t>& serials = snapshot.serials;
    for (const auto& [number, scopes] : all) {
        SampledThread& sampled = profile.samples.emplace_back(SampledThread{{other_threads_name}});
        if (number != merged_threads) {
            const KnownThread& thread = threads_.at(number);
            sampled.thread.is_stepping = number == stepping && stretches_.has_steps();
            const auto timed = std::find(serials.begin(), serials.end(), thread.serial);
            if (timed != serials.end()) sampled.timed = uint32_t(timed - serials.begin());
            sampled.thread.name = thread.serial ? thread.name
                                  : thread.system_id == own_pid()
                                      ? "MainThread"
                                      : "tid " + std::to_string(thread.system_id);
        }
        for (const auto& [place, named] : scopes) {
            const auto [path, category] = place;
            SampledScope scope =
                path == none ? untracked_scope(profile, profile.paths) : SampledScope{paths[path]};
            if (category != none)
                scope.category = category_number(profile, categories_.name(category));
            for (const auto& [key, time] : named)
                scope.figures.push_back({key.first, key.second, time});
            if (number == stepping && path == none) {
                add_figures(scope.figures, cpu_figures());
                add_figures(scope.figures, blocks_);
                add_figures(scope.figures, beside_gil_);
            }
            if (!scope.figures.empty()) sampled.scopes.push_back(std::move(scope));
        }
    }
}

}  // namespace scopeline::detail
