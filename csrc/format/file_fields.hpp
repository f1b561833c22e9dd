// The "scopeline" key of a saved file, listed once for the writer and the reader.
#pragma once

#include <type_traits>

#include "profile/profile.hpp"

namespace scopeline::detail {

// Saved files open for ever: never rename a key or change a field's default, which is what an
// absent key means. New keys need no new version, since readers ignore those they do not know.
// docs/reference/file-format.md describes each.
constexpr uint64_t file_version = 1;

// A row of the viewer, numbered from 1 by its `tid`.
struct Lane {
    uint32_t thread = 0;
    uint32_t stream = none;
};

// What turns the file's events back into the profile's.
struct FileLayout {
    int64_t shift = 0;  // added to every `ts`, because viewers drop negative times
    std::vector<Lane> lanes;
};

struct PathLink {
    uint32_t parent = none;
    std::string name;
};

template <class T, class Field>
void for_each_field(Field field) {
    if constexpr (std::is_same_v<T, Profile>) {
        field("processes", &T::processes);  // first, so that a folder is quick to sort into runs
        field("guard", &T::guard);
        field("clock", &T::clock);
        field("wall_ns", &T::wall);
        field("origin_ns", &T::origin);
        field("world_size", &T::world_size);
        field("disabled", &T::disabled);
        field("for_gpu", &T::for_gpu);
        field("dropped", &T::dropped);
        field("warnings", &T::warnings);
        field("runs", &T::runs);
        field("threads", &T::threads);
        field("streams", &T::streams);
        field("categories", &T::categories);
        field("paths", &T::paths);
        field("entries", &T::entries);
        field("samples", &T::samples);
        field("slow_calls", &T::slow_calls);
        field("details", &T::details);
        field("steps", &T::steps);
        field("step_series", &T::step_series);
        field("open_scopes", &T::open_scopes);
        field("standings", &T::standings);
        field("resources", &T::resources);
        field("counters", &T::counters);
        field("devices", &T::devices);
    } else if constexpr (std::is_same_v<T, SlowCall>) {
        field("path", &T::saved_path);
        field("start_ns", &T::start);
        field("duration_ns", &T::duration);
        field("rank", &T::rank);
        field("tags", &T::tags);
        field("threads", &T::threads);
        field("entries", &T::entries);
        field("single_calls", &T::single_calls);
        field("is_partial", &T::is_partial);
        field("omitted_rows", &T::omitted_rows);
    } else if constexpr (std::is_same_v<T, Tag>) {
        field("name", &T::name);
        field("value", &T::value);
        field("is_literal", &T::is_literal);
    } else if constexpr (std::is_same_v<T, OperatorDetails>) {
        field("operators", &T::operators);
        field("descriptions", &T::descriptions);
        field("shapes", &T::shapes);
        field("calls", &T::calls);
        field("memory", &T::memory);
    } else if constexpr (std::is_same_v<T, Operator>) {
        field("path", &T::path);
        field("type", &T::type);
        field("id", &T::id);
    } else if constexpr (std::is_same_v<T, Description>) {
        field("inputs", &T::inputs);
        field("arguments", &T::arguments);
        field("outputs", &T::outputs);
    } else if constexpr (std::is_same_v<T, ArrayInfo>) {
        field("name", &T::name);
        field("dtype", &T::dtype);
        field("device", &T::device);
        field("dims", &T::dims);
    } else if constexpr (std::is_same_v<T, Argument>) {
        field("name", &T::name);
        field("value", &T::value);
    } else if constexpr (std::is_same_v<T, ShapeEntry>) {
        field("operator", &T::owner);
        field("description", &T::description);
        field("host", &T::host);
        field("gpu", &T::gpu);
    } else if constexpr (std::is_same_v<T, CallTimes>) {
        field("calls", &T::calls);
        field("total_ns", &T::total);
        field("min_ns", &T::min);
        field("max_ns", &T::max);
    } else if constexpr (std::is_same_v<T, OperatorCall>) {
        field("operator", &T::owner);
        field("description", &T::description);
        field("thread", &T::thread);
        field("start_ns", &T::start);
        field("duration_ns", &T::duration);
    } else if constexpr (std::is_same_v<T, MemoryEntry>) {
        field("operator", &T::owner);
        field("placement", &T::placement);
        field("calls", &T::calls);
        field("largest", &T::largest);
        field("latest", &T::latest);
    } else if constexpr (std::is_same_v<T, OutputSizes>) {
        field("real", &T::real);
        field("reserved", &T::reserved);
        field("max_real", &T::max_real);
        field("max_reserved", &T::max_reserved);
        field("name", &T::name);
    } else if constexpr (std::is_same_v<T, FileLayout>) {
        field("shift_ns", &T::shift);
        field("lanes", &T::lanes);
    } else if constexpr (std::is_same_v<T, Lane>) {
        field("thread", &T::thread);
        field("stream", &T::stream);
    } else if constexpr (std::is_same_v<T, PathLink>) {
        field("parent", &T::parent);
        field("name", &T::name);
    } else if constexpr (std::is_same_v<T, Process>) {
        field("host", &T::host);
        field("pid", &T::pid);
        field("rank", &T::rank);
        field("world_size", &T::world_size);
        field("rank_from", &T::rank_from);
        field("may_be_alone", &T::may_be_alone);
        field("job", &T::job);
        field("attempt", &T::attempt);
        field("master", &T::master);
        field("instance", &T::instance);
        field("worker_of", &T::worker_of);
        field("launch", &T::launch);
        field("command", &T::command);
        field("family", &T::family);
        field("is_child", &T::is_child);
        field("incomplete", &T::incomplete);
        field("has_last_word", &T::has_last_word);
        field("pid_space", &T::pid_space);
        field("run", &T::run);
        field("start_ns", &T::start);
        field("length_ns", &T::length);
        field("interval_ns", &T::interval);
        field("age_ns", &T::age);
        field("idle_ns", &T::idle);
        field("unix_start_ns", &T::unix_start);
        field("monotonic_start_ns", &T::monotonic_start);
        field("boot", &T::boot);
        field("clock_error_ns", &T::clock_error);
    } else if constexpr (std::is_same_v<T, OpenScope>) {
        field("process", &T::process);
        field("thread_name", &T::thread);
        field("scope", &T::path);
        field("calls", &T::calls);
        field("time_ns", &T::time);
        field("innermost", &T::innermost);
        field("is_main", &T::is_main);
    } else if constexpr (std::is_same_v<T, Standing>) {
        field("process", &T::process);
        field("last_step", &T::last_step);
        field("has_automatic_steps", &T::has_automatic_steps);
        field("since_step_ns", &T::since_step);
        field("stack", &T::stack);
        field("stack_age_ns", &T::stack_age);
        field("loops", &T::loops);
        field("groups", &T::groups);
    } else if constexpr (std::is_same_v<T, Resources>) {
        field("process", &T::process);
        field("figures", &T::figures);
        field("tensors", &T::tensors);
    } else if constexpr (std::is_same_v<T, DeviceTensors>) {
        field("device", &T::device);
        field("peak", &T::peak);
        field("latest", &T::latest);
        field("failure", &T::failure);
        field("refused_bytes", &T::refused_bytes);
        field("failures", &T::failures);
        field("history_steps", &T::history_steps);
        field("growing", &T::growing);
        field("curve_ns", &T::curve_times);
        field("curve_bytes", &T::curve_bytes);
        field("curve_paths", &T::curve_paths);
    } else if constexpr (std::is_same_v<T, TensorLevel>) {
        field("bytes", &T::bytes);
        field("step", &T::step);
        field("path", &T::path);
        field("line", &T::line);
        field("groups", &T::groups);
    } else if constexpr (std::is_same_v<T, TensorGroup>) {
        field("kind", &T::kind);
        field("path", &T::path);
        field("line", &T::line);
        field("bytes", &T::bytes);
        field("is_rest", &T::is_rest);
        field("history", &T::history);
    } else if constexpr (std::is_same_v<T, StepLoop>) {
        field("function", &T::function);
        field("file", &T::file);
        field("first_line", &T::first_line);
        field("last_line", &T::last_line);
    } else if constexpr (std::is_same_v<T, GroupProgress>) {
        field("name", &T::name);
        field("ranks", &T::ranks);
        field("entered", &T::entered);
        field("awaited", &T::awaited);
        field("latest", &T::latest);
    } else if constexpr (std::is_same_v<T, StepSample>) {
        field("numbers", &T::numbers);
        field("durations_ns", &T::durations);
        field("waits_ns", &T::waits);
    } else if constexpr (std::is_same_v<T, StepWaits>) {
        field("number", &T::number);
        field("waits_ns", &T::waits);
    } else if constexpr (std::is_same_v<T, StepSeries>) {
        field("rank", &T::rank);
        field("skipped", &T::skipped);
        field("times", &T::times);
        field("segments", &T::segments);
        field("slowest", &T::slowest);
        field("has_waits", &T::has_waits);
        field("sample", &T::sample);
        field("itemised", &T::itemised);
        field("warm_up_steps", &T::warm_up);
        field("start_up_ns", &T::start_up);
        field("workers", &T::workers);
        field("tokens", &T::tokens);
        field("token_ns", &T::token_time);
    } else if constexpr (std::is_same_v<T, StepSegment>) {
        field("first", &T::first);
        field("last", &T::last);
        field("steps", &T::steps);
        field("time_ns", &T::time);
        field("samples", &T::samples);
        field("sampled_ns", &T::sampled_time);
        field("resident_bytes", &T::resident);
        field("waiting_ns", &T::waiting);
    } else if constexpr (std::is_same_v<T, SlowStep>) {
        field("number", &T::number);
        field("start_ns", &T::start);
        field("duration_ns", &T::duration);
        field("waiting_ns", &T::waiting);
    } else if constexpr (std::is_same_v<T, Run>) {
        field("start_ns", &T::start);
        field("wall_ns", &T::wall);
    } else if constexpr (std::is_same_v<T, Thread>) {
        field("name", &T::name);
        field("process", &T::process);
        field("rank", &T::rank);
        field("run", &T::run);
        field("stream", &T::stream);
        field("tracked_ns", &T::tracked);
        field("tracked_is_exact", &T::tracked_is_exact);
        field("has_tasks", &T::has_tasks);
        field("launches", &T::launches);
        field("is_stepping", &T::is_stepping);
        field("borrowed", &T::borrowed);
    } else if constexpr (std::is_same_v<T, BorrowedLaunch>) {
        field("start_ns", &T::start);
        field("gpu_ns", &T::gpu);
        field("is_backward", &T::is_backward);
    } else if constexpr (std::is_same_v<T, KernelLaunch>) {
        field("start_ns", &T::start);
        field("gpu_ns", &T::gpu);
        field("owner", &T::owner);
    } else if constexpr (std::is_same_v<T, Stream>) {
        field("device", &T::device);
        field("name", &T::name);
    } else if constexpr (std::is_same_v<T, Entry>) {
        field("path", &T::path);
        field("thread", &T::thread);
        field("category", &T::category);
        field("measure", &T::measure);
    } else if constexpr (std::is_same_v<T, Measure> || std::is_same_v<T, GpuMeasure>) {
        field("total_ns", &T::total);
        field("self_ns", &T::self);
        field("finished", &T::finished);
        field("outside_steps_ns", &T::outside_steps);
        if constexpr (std::is_same_v<T, Measure>) {
            field("open", &T::open);
            field("first_end_ns", &T::first_end);
            field("own_cost_ns", &T::own_cost);
            field("gpu", &T::gpu);
            field("figures", &T::figures);
        } else {
            field("is_sum", &T::is_sum);
        }
    } else if constexpr (std::is_same_v<T, SampledThread>) {
        field("thread", &T::thread);
        field("timed", &T::timed);
        field("scopes", &T::scopes);
    } else if constexpr (std::is_same_v<T, SampledScope>) {
        field("path", &T::path);
        field("category", &T::category);
        field("figures", &T::figures);
    } else if constexpr (std::is_same_v<T, Figure>) {
        field("group", &T::group);
        field("name", &T::name);
        field("value", &T::value);
        field("is_peak", &T::is_peak);
    } else if constexpr (std::is_same_v<T, Distribution>) {
        field("calls", &T::calls);
        field("sum_ns", &T::sum);
        field("min_ns", &T::min);
        field("max_ns", &T::max);
        field("squared_deviations", &T::squared_deviations);
        field("histogram", &T::histogram);
    } else if constexpr (std::is_same_v<T, Step>) {
        field("number", &T::number);
        field("start_ns", &T::start);
        field("duration_ns", &T::duration);
        field("rank", &T::rank);
        field("waiting_ns", &T::waiting);
    } else if constexpr (std::is_same_v<T, CounterSeries>) {
        field("name", &T::name);
        field("process", &T::process);
        field("rank", &T::rank);
        field("run", &T::run);
    } else if constexpr (std::is_same_v<T, IdleTime>) {
        field("cause", &T::cause);
        field("place", &T::place);
        field("time_ns", &T::time);
        field("gaps", &T::gaps);
        field("longest_ns", &T::longest);
        field("start_ns", &T::start);
    } else {
        static_assert(std::is_same_v<T, DeviceUsage>);
        field("rank", &T::rank);
        field("device", &T::device);
        field("busy_ns", &T::busy);
        field("idle_ns", &T::idle);
        field("communication_ns", &T::communication);
        field("exposed_ns", &T::exposed);
        field("summed_ns", &T::summed);
        field("causes", &T::causes);
        field("longest_gaps", &T::longest_gaps);
    }
}

}  // namespace scopeline::detail
