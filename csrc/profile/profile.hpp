// The result of a recording: plain data, in nanoseconds since the recording's start.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "profile/distribution.hpp"
#include "profile/paths.hpp"

namespace scopeline::detail {

// Beside host time, and never added to it. Nothing was measured if it has no calls.
struct GpuMeasure {
    Distribution finished;
    int64_t total = 0;
    int64_t self = 0;

    explicit operator bool() const { return finished.calls > 0; }
};

struct Measure {
    Distribution finished;
    uint64_t open = 0;
    int64_t total = 0;
    int64_t self = 0;
    int64_t first_end = INT64_MAX;
    double own_cost = 0;  // the profiler's estimated part of `total`

    GpuMeasure gpu;

    // `nested` time is inside time that this measure holds already, so the total leaves it out.
    void merge(const Measure& other, bool nested = false) {
        finished.merge(other.finished);
        open += other.open;
        self += other.self;
        if (other.first_end < first_end) first_end = other.first_end;
        gpu.finished.merge(other.gpu.finished);
        gpu.self += other.gpu.self;
        if (nested) return;
        gpu.total += other.gpu.total;
        total += other.total;
        own_cost += other.own_cost;
    }
};

// What one thread measured at one path. A pair may have several entries: they add up.
struct Entry {
    uint32_t path;
    uint32_t thread;
    Measure measure;
};

struct Thread {
    std::string name;
    // Time inside outermost scopes. Only a lower bound where those of several tasks overlap.
    int64_t tracked = 0;
    bool tracked_is_exact = true;
    bool has_tasks = false;
};

struct Stream {
    int32_t device;
    std::string name;
};

struct Event {
    int64_t start;
    int64_t duration;
    uint32_t path;
    uint32_t thread;
    uint32_t track;  // 0 outside tasks; the events of one thread and track nest strictly
    // Set for a span on the GPU, whose `thread` is the one that queued it. The spans of one stream
    // nest strictly only among those of one thread and track.
    uint32_t stream = none;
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
    std::map<std::string, uint64_t> dropped;  // no counter is zero
    std::vector<std::string> warnings;
};

}  // namespace scopeline::detail
