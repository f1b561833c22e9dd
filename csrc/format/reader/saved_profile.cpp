#include "format/reader/saved_profile.hpp"

#include <algorithm>
#include <cmath>

#include <limits>
#include <utility>
#include "build_id.hpp"
#include "profile/analysis/device_usage.hpp"
#include "profile/analysis/merge.hpp"
#include "profile/analysis/slow_calls.hpp"
#include "profile/buckets.hpp"
#include "profile/spans.hpp"

namespace scopeline::detail {
namespace {

using Json = std::string_view;

void require(bool holds, const char* part) {
    if (!holds)
        throw Unreadable(std::string("its \"scopeline\" statistics are invalid, at \"") + part +
                         '"');
}

// In one pass: a job's files can hold millions of numbers.
class HeaderReader {
  public:
    explicit HeaderReader(const char* start) : cursor_(start) {}

    // One object may hold the fields of several records.
    template <class... Records>
    void fields(Records&... records) {
        require(cursor_.members([&](std::string_view key) {
            if (!(field(key, records) || ...)) next();
            return true;
        }),
                key_);
    }

    bool is_at(char expected) { return cursor_.peek() == expected; }

  private:
    Json next() {
        Json json;
        require(cursor_.value(json), key_);
        return json;
    }

    template <class Record>
    bool field(std::string_view key, Record& record) {
        bool found = false;
        for_each_field<Record>([&](const char* known, auto member) {
            if (found || key != known) return;
            found = true;
            key_ = known;
            cursor_.peek() == 'n' ? require(next() == "null", key_) : read(record.*member);
        });
        return found;
    }

    void read(bool& flag) {
        const Json json = next();
        require(json == "true" || json == "false", key_);
        flag = json == "true";
    }

    void read(std::string& text) {
        if (cursor_.peek() == '"') return void(text = text_of(next()));
        require(cursor_.items([&] {
            if (cursor_.peek() == '"') return text += text_of(next()), true;
            uint16_t surrogate = 0;
            read(surrogate);
            return append_utf8(text, surrogate), true;
        }),
                key_);
    }

    template <class T>
    void read(std::optional<T>& maybe) {
        read(maybe.emplace());
    }

    void read(Histogram::value_type& bucket) {
        uint64_t number = 0;
        if (cursor_.plain_pair(number, bucket.second)) {
            require(number < bucket_limit, key_);
            bucket.first = uint32_t(number);
            return;
        }
        require(cursor_.take('['), key_);
        read(bucket.first);
        require(cursor_.take(','), key_);
        read(bucket.second);
        require(cursor_.take(']') && bucket.first < bucket_limit, key_);
    }

    void read(PackedHistogram& histogram) {
        buckets_.clear();
        read(buckets_);
        require(std::is_sorted(buckets_.begin(), buckets_.end()), "finished");
        histogram = PackedHistogram(buckets_);
    }

    template <class T>
    void read(std::vector<T>& items) {
        require(cursor_.items([&] {
            if (items.size() >= 4 * trace_limits::labels)
                refuse_past(items.size(), "items in one list");
            return read(items.emplace_back()), true;
        }),
                key_);
    }

    void read(std::map<std::string, uint64_t>& counts) {
        require(cursor_.members([&](std::string_view key) {
            uint64_t count = 0;
            read(count);
            if (count > 0) counts[printable(key)] = count;
            return true;
        }),
                key_);
    }

    void read(Paths& paths) {
        std::vector<PathLink> links;
        read(links);
        std::vector<size_t> depths;
        for (const PathLink& link : links) {
            require(link.parent == none || link.parent < depths.size(), "paths");
            require(paths.intern(link.parent, link.name) == depths.size(), "paths");
            depths.push_back(link.parent == none ? 1 : depths[link.parent] + 1);
            if (depths.back() > trace_limits::saved_depth)
                refuse_past(trace_limits::saved_depth, "names in one path");
        }
    }

    void read(int64_t& time) {
        uint64_t number;
        if (!cursor_.plain_number(number)) return read<int64_t>(time);
        require(number <= uint64_t{longest_time}, key_);
        time = int64_t(number);
    }

    template <class T>
    void read(T& item) {
        if constexpr (std::is_arithmetic_v<T>) {
            const std::optional<T> number = number_of<T>(next());
            require(number && std::isfinite(double(*number)), key_);
            if constexpr (std::is_same_v<T, int64_t>)
                require(*number >= -longest_time && *number <= longest_time, key_);
            item = *number;
        } else {
            fields(item);
        }
    }

    Cursor cursor_;
    const char* key_ = "scopeline";
    Histogram buckets_;
};

// It comes first, unless a tool has reordered the keys.
Json version_in(Json header) {
    Cursor cursor(header.data());
    Json version;
    cursor.members([&](std::string_view key) {
        Json value;
        if (cursor.value(value) && key == "version") version = value;
        return !value.empty() && version.empty();
    });
    return version;
}

bool is_span(int64_t start, int64_t length) {
    return start >= 0 && length >= 0 && start + length <= longest_time;
}

void check_processes(const Profile& profile) {
    for (const Process& process : profile.processes)
        require(process.run < std::max<size_t>(profile.runs.size(), 1) &&
                    is_span(process.start, process.length) && process.monotonic_start >= 0 &&
                    process.unix_start >= 0 && process.clock_error.value_or(0) >= 0,
                "processes");
    for (const OpenScope& scope : profile.open_scopes)
        require(scope.process < profile.processes.size() && scope.calls > 0, "open_scopes");
    for (const Standing& standing : profile.standings)
        require(standing.process < profile.processes.size(), "standings");
    for (const StepSeries& series : profile.step_series) {
        const StepSample& sample = series.sample;
        require(sample.numbers.size() == sample.durations.size() &&
                    sample.numbers.size() == sample.waits.size(),
                "sample");
        require(series.times.min <= series.times.max, "step_series");
        for (const StepSegment& segment : series.segments) require(segment.steps > 0, "segments");
        for (const SlowStep& step : series.slowest)
            require(is_span(step.start, step.duration), "slowest");
    }
}

void check_figures(const Figures& figures) {
    const auto is_out_of_order = [](const Figure& left, const Figure& right) {
        return !(left.key() < right.key());
    };
    require(std::adjacent_find(figures.begin(), figures.end(), is_out_of_order) == figures.end(),
            "figures");
}

void check_resources(const Profile& profile) {
    for (const Resources& resources : profile.resources) {
        require(resources.process < profile.processes.size(), "resources");
        check_figures(resources.figures);
        for (const DeviceTensors& device : resources.tensors) {
            const size_t points = device.curve_times.size();
            require(device.curve_bytes.size() == points && device.curve_paths.size() == points,
                    "tensors");
            for (const TensorGroup& group : device.growing)
                require(group.history.size() == device.history_steps.size(), "growing");
        }
    }
}

void check_samples(const Profile& profile, size_t runs) {
    for (const SampledThread& one : profile.samples) {
        require(one.thread.run < runs && (one.timed == none || one.timed < profile.threads.size()),
                "samples");
        for (const SampledScope& scope : one.scopes) {
            require(scope.path < profile.paths.size() &&
                        (scope.category == none || scope.category < profile.categories.size()),
                    "samples");
            check_figures(scope.figures);
        }
    }
}

void check_references(const Profile& profile, const FileLayout& layout) {
    check_processes(profile);
    check_resources(profile);
    const std::vector<Run> runs = runs_of(profile);
    const auto is_stream = [&](uint32_t stream) {
        return stream == none || stream < profile.streams.size();
    };
    int64_t walls = 0;
    for (const Run& run : runs) {
        require(is_span(run.start, run.wall), "wall_ns");
        add_time(walls, run.wall);
    }
    require(walls == profile.wall, "wall_ns");
    for (const Thread& thread : profile.threads)
        require(thread.run < runs.size() && is_stream(thread.stream), "threads");
    for (const Thread& thread : profile.threads)
        require(std::is_sorted(thread.borrowed.begin(), thread.borrowed.end(),
                               [](auto& left, auto& right) { return left.start < right.start; }),
                "borrowed");
    for (const CounterSeries& counter : profile.counters)
        require(counter.run < runs.size(), "counters");
    for (const Step& step : profile.steps) require(is_span(step.start, step.duration), "steps");
    for (const Lane& lane : layout.lanes)
        require(lane.thread < profile.threads.size() && is_stream(lane.stream), "lanes");
    for (const Entry& entry : profile.entries) {
        require(entry.path < profile.paths.size() && entry.thread < profile.threads.size() &&
                    (entry.category == none || entry.category < profile.categories.size()),
                "entries");
        for (const Distribution* calls : {&entry.measure.finished, &entry.measure.gpu.finished})
            require(calls->min <= calls->max, "finished");
        check_figures(entry.measure.figures);
    }
    check_samples(profile, runs.size());
    require(profile.details.is_valid(profile.paths.size(), profile.threads.size()), "details");
    check_sums(profile);
}

}  // namespace

// Throws Unreadable unless every index and time in it is safe to use.
void SavedProfile::add_header(std::string_view header) {
    if (std::exchange(has_header_, true)) throw Unreadable("it has two \"scopeline\" keys");
    const std::optional<uint64_t> version = number_of<uint64_t>(version_in(header));
    require(version.value_or(0) > 0, "version");
    if (*version > file_version)
        throw Unreadable("it has format version " + std::to_string(*version) +
                         ", and scopeline " SCOPELINE_VERSION " reads up to version " +
                         std::to_string(file_version) + ". Upgrade scopeline to read it");
    HeaderReader(header.data()).fields(profile_, layout_);
    profile_.clock = printable(profile_.clock);
    check_references(profile_, layout_);
    for (SlowCall& saved : std::exchange(profile_.slow_calls, {})) {
        if (saved.saved_path == none) continue;
        require(saved.saved_path < profile_.paths.size(), "slow_calls");
        saved.names = names_along(profile_.paths, saved.saved_path);
        if (!slowest_.admits(saved)) continue;
        std::optional<SlowCall> call = from_saved(std::move(saved), profile_.paths);
        require(call.has_value(), "slow_calls");
        check_references(profile_of(*call), {});
        profile_.slow_calls.push_back(std::move(*call));
    }
}

void SavedProfile::add(const RawEvent& event) {
    const auto index = number_of<uint32_t>(event.saved_index);
    const auto time = nanoseconds_of(event.ts);
    if (event.phase() == 'C') {
        const auto value = number_of<double>(member_of(event.args, "value"));
        if (!index || !time || !value || !std::isfinite(*value)) return void(++invalid_);
        if (keeps_events_) samples_.push_back({*index, *time, *value});
    } else if (event.phase() == 'X') {
        const auto duration = nanoseconds_of(event.dur);
        const uint32_t lane = number_of<uint32_t>(event.tid).value_or(0) - 1;
        if (!index || !time || !duration) return void(++invalid_);
        // Spans on a GPU are needed even for statistics: they say how busy it was.
        if (keeps_events_ || lane >= layout_.lanes.size() ||
            (layout_.lanes[lane].stream != none && profile_.devices.empty()))
            events_.push_back(
                {*time, *duration, *index, lane,
                 number_of<uint32_t>(event.saved_track).value_or(0) & most_tracks,
                 event.saved_open == "true", none,
                 event.saved_category == "null"
                     ? none
                     : number_of<uint32_t>(event.saved_category).value_or(as_its_path)});
    }
}

bool SavedProfile::resolve(Event& event) const {
    if (event.thread >= layout_.lanes.size() || event.path >= profile_.paths.size()) return false;
    if (event.start < 0 || event.duration < 0 || end_of(event) > longest_time || layout_.shift < 0)
        return false;
    if (event.category < as_its_path && event.category >= profile_.categories.size()) return false;
    event.start -= layout_.shift;
    event.stream = layout_.lanes[event.thread].stream;
    event.thread = layout_.lanes[event.thread].thread;
    return true;
}

Profile SavedProfile::finish(uint64_t& invalid) && {
    size_t kept = 0;
    for (Event& event : events_)
        if (resolve(event)) events_[kept++] = event;
    invalid += invalid_ + events_.size() - kept;
    events_.resize(kept);
    if (profile_.entries.empty() && kept > 0) throw Unreadable("its saved statistics are missing");
    profile_.events = std::move(events_);

    std::stable_sort(samples_.begin(), samples_.end(), [](const Sample& left, const Sample& right) {
        return left.time < right.time;
    });
    for (const Sample& sample : samples_) {
        if (sample.counter < profile_.counters.size() && sample.time >= 0 && layout_.shift >= 0)
            profile_.counters[sample.counter].samples.emplace_back(sample.time - layout_.shift,
                                                                   sample.value);
        else
            ++invalid;
    }
    if (!keeps_events_) {
        profile_.devices = device_usage(profile_);
        profile_.events = std::vector<Event>();
        for (Thread& thread : profile_.threads) {
            thread.launches = std::vector<KernelLaunch>();
            thread.borrowed = std::vector<BorrowedLaunch>();
        }
    }
    return std::move(profile_);
}

std::optional<Process> first_process(std::string text) {
    constexpr std::string_view key = "\"processes\"";
    text.append(cursor_padding, '\0');
    for (size_t at = 0; (at = text.find(key, at)) != text.npos;) {
        Cursor cursor(&text[at += key.size()]);
        if (!cursor.take(':') || !cursor.take('[')) continue;
        HeaderReader reader(cursor.at);
        Process process;
        try {
            reader.fields(process);
        } catch (const Unreadable&) {
            if (!reader.is_at('}')) continue;  // where it is, a stray comma has stopped it
        }
        return process;
    }
    return std::nullopt;
}

}  // namespace scopeline::detail
