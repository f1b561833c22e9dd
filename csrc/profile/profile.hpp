// The result of a recording: plain data, in nanoseconds since the recording's start.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "profile/distribution.hpp"
#include "profile/figures.hpp"
#include "profile/operators.hpp"
#include "profile/paths.hpp"
#include "profile/process.hpp"
#include "profile/resources.hpp"
#include "profile/tags.hpp"

namespace scopeline::detail {

// Beside host time, and never added to it. Nothing was measured if it has no calls.
struct GpuMeasure {
    Distribution finished;
    int64_t total = 0;
    int64_t self = 0;
    int64_t outside_steps = 0;  // of `total`; also 0 where that is not known
    // Kernels were added up over all calls, so `finished` has only their number and their sum.
    bool is_sum = false;

    explicit operator bool() const { return finished.calls > 0; }
};

struct Measure {
    Distribution finished;
    uint64_t open = 0;
    int64_t total = 0;
    int64_t self = 0;
    int64_t first_end = INT64_MAX;
    double own_cost = 0;        // the profiler's estimated part of `total`
    int64_t outside_steps = 0;  // the part of `total` that is in no step

    GpuMeasure gpu;
    Figures figures;  // of this path alone, as `self` is

    // `nested` time is inside time that this measure holds already, so the total leaves it out.
    void merge(const Measure& other, bool nested = false) {
        finished.merge(other.finished);
        open += other.open;
        self += other.self;
        if (other.first_end < first_end) first_end = other.first_end;
        gpu.finished.merge(other.gpu.finished);
        gpu.self += other.gpu.self;
        gpu.is_sum = gpu.is_sum || other.gpu.is_sum;
        if (!other.figures.empty()) add_figures(figures, other.figures);
        if (nested) return;
        gpu.total += other.gpu.total;
        gpu.outside_steps += other.gpu.outside_steps;
        total += other.total;
        outside_steps += other.outside_steps;
        own_cost += other.own_cost;
    }
};

// What one thread measured at one path. A pair may have several entries: they add up.
struct Entry {
    uint32_t path;
    uint32_t thread;
    Measure measure;
    uint32_t category = none;
    bool predates = false;      // only while a profile is being made: see drop_earlier_scopes()
    bool is_automatic = false;  // likewise, for drop_automatic_scopes()
};

// A call in an imported trace that queued work on the GPU.
struct KernelLaunch {
    int64_t start = 0;   // from the start of its thread's run
    int64_t gpu = 0;     // the time of that work
    uint32_t owner = 0;  // how deep the slice lies that gets this time, from 0
};

// GPU work that another thread of an imported trace queued on this one's behalf.
struct BorrowedLaunch {
    int64_t start = 0;  // from the start of its thread's run
    int64_t gpu = 0;
    bool is_backward = false;  // it is for all the slices that are open, and else for a step alone
};

struct Thread {
    std::string name;
    // Time inside outermost scopes. Only a lower bound where those of several tasks overlap.
    int64_t tracked = 0;
    bool tracked_is_exact = true;
    bool has_tasks = false;
    std::string process{};
    uint32_t rank = none;
    uint32_t run = 0;
    uint32_t stream = none;  // set for a GPU's stream in an imported trace, which runs no host code
    std::vector<KernelLaunch> launches{};    // in order of start, and only beside events
    bool is_stepping = false;                // it ended the latest recorded step
    std::vector<BorrowedLaunch> borrowed{};  // as `launches`
};

// The evidence that was sampled while a scope was innermost.
struct SampledScope {
    uint32_t path = 0;
    uint32_t category = none;
    Figures figures{};
};

// Kept apart from the entries, since a sampled thread may have no scope, and estimates must never
// reach the rows.
struct SampledThread {
    Thread thread{};
    uint32_t timed = none;  // the same thread among the profile's, if it is there
    std::vector<SampledScope> scopes{};
};

struct Stream {
    int32_t device;
    std::string name;
};

constexpr uint32_t most_tracks = INT32_MAX;
constexpr uint32_t as_its_path = none - 1;

struct Event {
    int64_t start;
    int64_t duration;
    uint32_t path;
    uint32_t thread;
    uint32_t track : 31;  // 0 outside tasks; the events of one thread and track nest strictly
    uint32_t open : 1;    // still running at its end
    // Set for a span on the GPU, whose `thread` is the one that queued it. The spans of one stream
    // nest strictly only among those of one thread and track.
    uint32_t stream = none;
    uint32_t category = as_its_path;  // see EventCategories
};

// One of the recordings in a merged profile.
struct Run {
    int64_t start = 0;
    int64_t wall = 0;
};

struct Step {
    uint64_t number = 0;
    int64_t start = 0;
    int64_t duration = 0;
    uint32_t rank = none;
    std::optional<int64_t> waiting{};  // in collectives, if its rank has any
};

struct CounterSeries {
    std::string name;
    std::string process;
    uint32_t rank = none;
    uint32_t run = 0;
    std::vector<std::pair<int64_t, double>> samples{};  // in order of time
};

// Gaps in a device's work that have one cause and place.
struct IdleTime {
    std::string cause;                 // see profile/analysis/gpu_idle.hpp
    std::vector<std::string> place{};  // the scopes that the host was in, outermost first
    int64_t time = 0;
    uint64_t gaps = 0;
    int64_t longest = 0;
    int64_t start = 0;  // of the longest
};

struct DeviceUsage {
    uint32_t rank = none;
    int32_t device = 0;
    int64_t busy = 0;
    int64_t idle = 0;  // between the device's first span and its last
    int64_t communication = 0;
    int64_t exposed = 0;  // communication with no other work beside it
    int64_t summed = 0;   // the busy times of its streams, added
    // Only where kernels were timed. Both are longest first, and the causes are those within steps.
    std::vector<IdleTime> causes{}, longest_gaps{};
};

// One of the slowest calls of an outermost scope.
struct SlowCall {
    std::vector<std::string> names;  // of its path
    int64_t start = 0;
    int64_t duration = 0;
    uint32_t rank = none;
    Tags tags;

    // Its own tree, in which it is the root. A guard's may be left to the profile around it.
    Paths paths;
    std::vector<Thread> threads;
    std::vector<Entry> entries;
    bool is_partial = false;  // the tree covers only its end
    uint64_t omitted_rows = 0;

    // Only in a file: see format/saved_calls.hpp.
    uint32_t saved_path = none;
    std::vector<int64_t> single_calls;
};

struct Profile {
    std::optional<std::string> guard;  // the name of the guard that made the recording
    std::string clock;
    int64_t wall = 0;
    bool disabled = false;  // nothing could be recorded: compiled out or switched off
    bool for_gpu = false;   // the guard or profiler had device="cuda"
    Paths paths;
    std::vector<Thread> threads;  // in order of first use
    std::vector<Stream> streams;
    std::vector<Entry> entries;
    std::vector<Event> events;
    std::vector<SampledThread> samples;
    std::vector<SlowCall> slow_calls;
    OperatorDetails details;
    std::map<std::string, uint64_t> dropped;  // no counter is zero
    std::vector<std::string> warnings;

    std::optional<int64_t> origin;        // what an imported trace's own clock read at the start
    uint32_t world_size = 0;              // of an imported trace's job, if it says
    std::vector<Run> runs;                // empty for one recording: use runs_of()
    std::vector<std::string> categories;  // each a comma-separated list
    std::vector<Step> steps;              // imported: use step_series_of()
    std::vector<StepSeries> step_series;
    std::vector<Process> processes;  // none in an imported trace
    std::vector<OpenScope> open_scopes;
    std::vector<Standing> standings;
    std::vector<Resources> resources;
    std::vector<CounterSeries> counters;
    std::vector<DeviceUsage> devices;  // empty where the events tell: use device_usage()
};

// Its position in the profile's categories, to which it is added if it is new.
inline uint32_t category_number(Profile& profile, std::string_view category) {
    std::vector<std::string>& known = profile.categories;
    const auto at = uint32_t(std::find(known.begin(), known.end(), category) - known.begin());
    if (at == known.size()) known.emplace_back(category);
    return at;
}

// The place of samples outside any scope. `paths` is the profile's, or about to be.
inline SampledScope untracked_scope(Profile& profile, Paths& paths) {
    return {paths.intern(none, "(untracked)"), category_number(profile, "untracked")};
}

inline bool has_figures(const Profile& profile) {
    return any_in(profile.entries, [](const Entry& entry) {
        return any_in(entry.measure.figures, [](const Figure& one) { return !one.is_evidence(); });
    });
}

inline std::vector<Run> runs_of(const Profile& profile) {
    return profile.runs.empty() ? std::vector<Run>{{0, profile.wall}} : profile.runs;
}

}  // namespace scopeline::detail
