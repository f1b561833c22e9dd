// The bytes on one device by kind and place: now, at their peak, and over the steps.
#pragma once

#include <functional>
#include <map>

#include "session/profile_builder.hpp"

namespace scopeline::detail {

// `earlier` is for what a GPU held before the recording, as long as nothing else is known of it.
enum class TensorKind : uint8_t { other, parameter, gradient, optimizer, activation, earlier };
const char* name_of(TensorKind kind);

struct TensorPlace {
    TensorKind kind = TensorKind::other;
    uint32_t slot = none;  // of a scope
    uint32_t line = 0;

    auto key() const { return std::tie(kind, slot, line); }
    bool operator<(const TensorPlace& other) const { return key() < other.key(); }
};

// How a profile spells places.
struct PlaceNames {
    std::function<std::string(uint32_t)> path, line;
};

class DeviceLedger {
  public:
    struct Cell {
        TensorPlace place;
        int64_t live = 0, most = 0;
        int64_t at_peak = 0;  // saved by the first change after a peak
        uint64_t peak = 0;    // which one that is
    };

    // Where a block's bytes are counted.
    struct Holding {
        int64_t bytes;
        uint32_t cell;
        uint32_t cell_at_peak = none;  // as with a cell; `none` if it came after that peak
        uint64_t peak = 0;
    };

    explicit DeviceLedger(Ticks start);

    const std::vector<Cell>& cells() const { return cells_; }
    int64_t live() const { return live_; }

    Holding add(int64_t bytes, const TensorPlace& place);
    // For one that has been there all along.
    Holding add_earlier(int64_t bytes);
    void remove(const Holding& holding) { change(holding.cell, -holding.bytes); }
    // If it was of no known kind at the peak, it turns out to have been of this one.
    void move(Holding& holding, const TensorPlace& place);
    // What a GPU's allocator says is in use.
    void agree_with(int64_t bytes) { change(earlier_cell, bytes - live_); }

    // After any change, with where that was made.
    void note_level(const TensorPlace& place, uint64_t step);
    void note_failure(int64_t bytes, const TensorPlace& place, uint64_t step);
    void end_step(uint64_t step, bool is_recorded);
    void forget_steps();
    void begin_anew(Ticks time, uint64_t step);

    // With no more than the growth, unless it `is_whole`.
    DeviceTensors report(const PlaceNames& names, const TimeScale& scale,
                         std::optional<uint64_t> step, bool is_whole) const;

  private:
    static constexpr uint32_t earlier_cell = 0;

    struct Moment {
        int64_t bytes = 0;
        TensorPlace place{};
        uint64_t step = 0;
    };

    struct Point {
        Ticks time;
        int64_t bytes;
        uint32_t slot;
    };

    // Each point is the highest of `stride` events.
    struct Curve {
        Ticks start = 0;
        std::vector<Point> points{};
        uint64_t stride = 1, events = 0;

        void add(int64_t bytes, uint32_t slot);
    };

    struct Weighing {
        uint64_t step;
        std::vector<int64_t> bytes;  // by cell
    };

    uint32_t cell_for(const TensorPlace& place);
    int64_t& at_peak(uint32_t cell);
    void change(uint32_t cell, int64_t bytes);
    std::vector<int64_t> live_bytes() const;
    std::vector<TensorGroup> groups_of(const PlaceNames& names, const std::vector<int64_t>& bytes,
                                       bool over_steps) const;

    std::vector<Cell> cells_;
    std::map<TensorPlace, uint32_t> by_place_;
    int64_t live_ = 0;

    uint64_t peaks_ = 1;
    Moment peak_, failure_;
    bool has_peak_in_step_ = true;
    std::vector<int64_t> at_failure_;  // by cell
    int64_t refused_bytes_ = 0;
    uint64_t failures_ = 0;

    Curve running_, with_peak_;
    std::vector<Weighing> history_;
    uint64_t steps_ = 0, stride_ = 1;
};

}  // namespace scopeline::detail
