// What one session has of kernels: exact totals, and the latest spans.
#pragma once

#include <deque>

#include "collectors/kernels/kernel_reader.hpp"

namespace scopeline::detail {

struct KernelTotals {
    struct Key {
        uint32_t place, captured, name, stream;

        bool operator==(const Key& other) const {
            return place == other.place && captured == other.captured && name == other.name &&
                   stream == other.stream;
        }
    };

    struct HashOfKey {
        size_t operator()(const Key& key) const noexcept {
            return mixed(mixed(0, pair_key(key.place, key.captured)),
                         pair_key(key.name, key.stream));
        }
    };

    struct Cell {
        uint32_t row;
        uint64_t calls = 0;
        int64_t total = 0;
        int64_t before_steps = 0;
        int64_t in_running_step = 0;  // if that is still `step`
        uint64_t step = 0;
    };

    // One kernel on one stream.
    struct Row {
        uint32_t name, stream;
        Distribution times{};
    };

    struct Span {
        TimedKernel kernel;
        uint64_t period;  // a schedule's pauses end those
    };

    std::unordered_map<Key, Cell, HashOfKey> cells;
    std::vector<Row> rows;
    std::unordered_map<uint64_t, uint32_t> row_numbers;
    std::deque<Span> spans;
    std::deque<BlockingCall> blocking_calls;
    Losses losses{};

    // When they began, unless with the recording. Work belongs to the step that launched it.
    Ticks first_step = 0, running_step = 0;
    uint64_t step = 0;

    void add(const TimedKernel& kernel, uint64_t period);
    void end_step(bool is_recorded, Ticks time);
    void forget_steps();
    int64_t outside_steps(const Cell& cell) const {
        return cell.before_steps + (cell.step == step ? cell.in_running_step : 0);
    }
};

}  // namespace scopeline::detail
