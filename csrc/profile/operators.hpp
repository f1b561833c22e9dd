// What operators were called with and what they returned: the part of a profile that
// shapes=True and memory=True add.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "profile/lists.hpp"
#include "profile/paths.hpp"

namespace scopeline::detail {

struct ArrayInfo {
    std::string name;
    std::string dtype;
    std::string device;
    std::vector<int64_t> dims;  // -1 where it varies or is not known
};

struct Argument {
    std::string name;
    std::string value;
};

// Of one call. Calls that look alike share one.
struct Description {
    std::vector<ArrayInfo> inputs;
    std::vector<Argument> arguments;
    std::vector<ArrayInfo> outputs;
};

struct Operator {
    uint32_t path = none;
    std::string type;
    std::string id;
};

struct CallTimes {
    uint64_t calls = 0;
    int64_t total = 0;
    int64_t min = 0;
    int64_t max = 0;

    void add(int64_t duration) { merge({1, duration, duration, duration}); }
    void merge(const CallTimes& other) {
        if (other.calls == 0) return;
        min = calls == 0 ? other.min : std::min(min, other.min);
        max = std::max(max, other.max);
        calls += other.calls;
        total += other.total;
    }
};

// The calls of one operator that had the same inputs.
struct ShapeEntry {
    uint32_t owner = none;
    uint32_t description = none;  // the latest call's; `none` past the limit on distinct shapes
    CallTimes host{};
    CallTimes gpu{};
};

struct OperatorCall {
    uint32_t owner = none;
    uint32_t description = none;
    uint32_t thread = 0;
    int64_t start = 0;
    int64_t duration = 0;
};

// In bytes, and -1 for an output that holds no array. The names are DALI's.
struct OutputSizes {
    int64_t real = -1;
    int64_t reserved = -1;
    int64_t max_real = -1;  // of one sample
    int64_t max_reserved = -1;
    std::string name{};  // empty where outputs go by position

    static OutputSizes of_batch(int64_t real, int64_t reserved, int64_t samples);
    void add_sample(int64_t sample_real, int64_t sample_reserved);
    void keep_largest(const OutputSizes& other);
};

struct MemoryEntry {
    uint32_t owner = none;
    std::string placement;  // "CPU", "GPU" or "MIXED"
    uint64_t calls = 0;
    std::vector<OutputSizes> largest{};
    std::vector<OutputSizes> latest{};

    void merge_later(uint64_t more_calls, const std::vector<OutputSizes>& other_largest,
                     const std::vector<OutputSizes>& other_latest);
};

// An `owner` is a position in `operators`. Several may have one path: they add up.
struct OperatorDetails {
    std::vector<Operator> operators;
    std::vector<Description> descriptions;
    std::vector<ShapeEntry> shapes;
    std::vector<OperatorCall> calls;  // the latest, in order of ending
    std::vector<MemoryEntry> memory;

    // `paths` has the new number of each of the part's paths.
    void append(OperatorDetails part, const std::vector<uint32_t>& paths, uint32_t first_thread,
                int64_t shift);
    bool is_valid(size_t paths, size_t threads) const;
};

const char* placement_of(const Description& description);

}  // namespace scopeline::detail
