// The C functions that run recordings and read their results.
#include <algorithm>
#include <cstring>
#include <deque>
#include <mutex>

#include "abi/memory_stats.hpp"
#include "abi/profiler.hpp"
#include "base/error_boundary.hpp"
#include "base/limits.hpp"
#include "collectors/counts/count_collector.hpp"
#include "format/writer/writer.hpp"
#include "os/interruption.hpp"
#include "profile/text/timeline.hpp"
#include "scopeline/scopeline.h"

using namespace scopeline::detail;

struct scopeline_profiler {
    SessionRef session;
};

struct scopeline_profile {
    explicit scopeline_profile(ProfileRef result) : profile(std::move(result)) {}

    // Each part is made on first use, so that stopping stays cheap.
    const std::vector<scopeline_row>& in_tree_order() const {
        const std::lock_guard lock(mutex_);
        if (tree_.empty()) {
            std::vector<scopeline_row> rows;
            for (const Row& from : select_rows(*profile, {})) rows.push_back(convert(from));
            tree_.swap(rows);
        }
        return tree_;
    }

    struct Found {
        scopeline_row row;
        Figures figures;
    };

    const Found* find(std::string_view path) const {
        const std::lock_guard lock(mutex_);
        if (by_path_.empty()) {
            Query query;
            query.grouping = Grouping::joined_path;
            decltype(by_path_) index;
            for (const Row& from : select_rows(*profile, query)) {
                const scopeline_row row = convert(from);
                index.emplace(row.path, Found{row, from.measure.figures});
            }
            by_path_.swap(index);
        }
        const auto row = by_path_.find(path);
        return row == by_path_.end() ? nullptr : &row->second;
    }

    const char* report() const {
        const std::lock_guard lock(mutex_);
        if (report_.empty()) report_ = format_timeline(*profile, {}, default_top, {});
        return report_.c_str();
    }

    const ProfileRef profile;

  private:
    scopeline_row convert(const Row& from) const {
        const Measure& measure = from.measure;
        const Distribution& calls = measure.finished;
        const bool any = calls.calls > 0;
        scopeline_row row{};
        row.path = paths_.emplace_back(profile->paths.joined(from.path)).c_str();
        row.name = profile->paths.name(from.path).c_str();
        row.calls = calls.calls;
        row.open = measure.open;
        row.total_ns = measure.total;
        row.self_ns = measure.self;
        row.min_ns = any ? calls.min : -1;
        row.max_ns = any ? calls.max : -1;
        row.mean_ns = any ? calls.mean() : -1;
        row.std_ns = any ? calls.deviation() : -1;
        row.p50_ns = any ? calls.percentile(50) : -1;
        row.p90_ns = any ? calls.percentile(90) : -1;
        row.p99_ns = any ? calls.percentile(99) : -1;
        row.percent = percent_of_wall(*profile, measure.total);
        const GpuMeasure& gpu = measure.gpu;
        row.gpu_calls = gpu.finished.calls;
        row.gpu_ns = gpu ? gpu.total : -1;
        row.gpu_self_ns = gpu ? gpu.self : -1;
        row.gpu_min_ns = gpu ? gpu.finished.min : -1;
        row.gpu_max_ns = gpu ? gpu.finished.max : -1;
        return row;
    }

    mutable std::mutex mutex_;
    mutable std::deque<std::string> paths_;
    mutable std::vector<scopeline_row> tree_;
    mutable std::unordered_map<std::string_view, Found> by_path_;
    mutable std::string report_;
};

scopeline_profiler* scopeline_start(const scopeline_options* given) {
    if (!is_enabled()) return nullptr;
    scopeline_options options = SCOPELINE_DEFAULT_OPTIONS;
    if (given) std::memcpy(&options, given, std::min(given->size, sizeof options));
    return uncancellably([&]() -> scopeline_profiler* {
        auto profiler = std::make_unique<scopeline_profiler>();  // first, or nothing could stop it
        Options chosen{std::min(options.events, limits::events), options.cuda != 0,
                       options.nvtx != 0, options.shapes != 0, options.memory != 0};
        chosen.schedule = {options.skip, std::max<uint64_t>(options.record, 1),
                           std::max<uint64_t>(options.every, 1)};
        const OutputOptions output{options.output ? options.output : "", options.interval};
        profiler->session =
            start_profiler(chosen, output.folder.empty() ? nullptr : &output, wait_plainly);
        return profiler.release();
    });
}

void scopeline_step(scopeline_profiler* profiler, int64_t samples) {
    const auto count = samples < 0 ? std::nullopt : std::optional(uint64_t(samples));
    if (!profiler) return;
    uncancellably([&] { step_profiler(*profiler->session, count, wait_plainly); });
}

void scopeline_reset(scopeline_profiler* profiler) {
    scopeline_profile_free(scopeline_snapshot_and_reset(profiler));
}

scopeline_profile* scopeline_snapshot_and_reset(scopeline_profiler* profiler) {
    if (!profiler) return nullptr;
    return uncancellably([&] {
        ProfileRef ended = read_profiler(*profiler->session, Read::reset, nullptr, wait_plainly);
        forget_earlier_children(*profiler->session);
        return new scopeline_profile(std::move(ended));
    });
}

scopeline_profile* scopeline_snapshot(scopeline_profiler* profiler) {
    if (!profiler) return nullptr;
    return error_boundary(
        [&] { return new scopeline_profile(snapshot_session(*profiler->session)); });
}

scopeline_profile* scopeline_stop(scopeline_profiler* profiler) {
    // It then records until the process ends, which writes its file without these locks.
    if (!profiler || interruption() == Interruption::amid_locks) return nullptr;
    return uncancellably([&] {
        const std::unique_ptr<scopeline_profiler> owned(profiler);
        ProfileRef result = read_profiler(*profiler->session, Read::stop, nullptr, wait_plainly);
        return new scopeline_profile(std::move(result));
    });
}

void scopeline_profile_free(scopeline_profile* profile) {
    error_boundary([&] { delete profile; });
}

const scopeline_row* scopeline_row_at(const scopeline_profile* profile, size_t index) {
    if (!profile) return nullptr;
    return error_boundary([&] {
        const auto& rows = profile->in_tree_order();
        return index < rows.size() ? &rows[index] : nullptr;
    });
}

const scopeline_row* scopeline_find_row(const scopeline_profile* profile, const char* path) {
    const auto* found =
        profile && path ? error_boundary([&] { return profile->find(path); }) : nullptr;
    return found ? &found->row : nullptr;
}

double scopeline_count_of(const scopeline_profile* profile, const char* path, const char* name) {
    const Figure* figure = error_boundary([&]() -> const Figure* {
        const auto* found = profile && path && name ? profile->find(path) : nullptr;
        return found ? find_figure(found->figures, {counts_group, name}) : nullptr;
    });
    return figure ? figure->value : -1;
}

int64_t scopeline_wall_ns(const scopeline_profile* profile) {
    return profile ? profile->profile->wall : 0;
}

uint64_t scopeline_dropped(const scopeline_profile* profile, const char* cause) {
    if (profile && cause)
        for (const auto& [key, count] : profile->profile->dropped)
            if (key == cause) return count;
    return 0;
}

const char* scopeline_report(const scopeline_profile* profile) {
    const char* text = profile ? error_boundary([&] { return profile->report(); }) : nullptr;
    return text ? text : "";
}

scopeline_memory* scopeline_memory_stats(const scopeline_profile* profile, size_t* count) {
    if (!count) return nullptr;
    *count = 0;
    return profile ? error_boundary([&] { return packed_memory_stats(*profile->profile, *count); })
                   : nullptr;
}

void scopeline_memory_stats_free(scopeline_memory* stats) {
    error_boundary([&] { std::free(stats); });
}

int scopeline_save(const scopeline_profile* profile, const char* path) {
    if (!profile) return 0;
    if (!path) return EINVAL;
    int error = ENOMEM;
    uncancellably([&] { error = save_profile(*profile->profile, path); });
    return error;
}
