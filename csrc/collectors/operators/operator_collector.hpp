// The operator details of one session. Describing a call takes microseconds, so unlike a scope it
// can afford a lock.
#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "os/clock.hpp"
#include "session/collector.hpp"

namespace scopeline::detail {

struct KeyedDescription : Description {
    explicit KeyedDescription(Description description);

    uint64_t inputs_key;  // never 0
    uint64_t key;
};

using DescriptionRef = std::shared_ptr<const KeyedDescription>;

struct FinishedCall {
    uint64_t serial;
    const Node& node;
    Ticks start, end;
    const DescriptionRef& description;
    const std::vector<OutputSizes>& sizes;
};

class OperatorCollector final : public Collector {
  public:
    const bool shapes, memory;
    bool is_automatic = false;

    OperatorCollector(bool keeps_shapes, bool keeps_memory, size_t most_calls)
        : shapes(keeps_shapes), memory(keeps_memory), most_calls_(most_calls) {}

    std::shared_ptr<Collector> reset(Ticks) override;
    void stop() override;
    void add_to(Snapshot& snapshot) const override;

    // Returns the operator's id.
    std::string add(const FinishedCall& call);
    int64_t nanoseconds(Ticks ticks) const {
        return TimeScale{0, anchor_.nanoseconds_per_tick()}.duration(ticks);
    }

  private:
    struct Shape {
        uint32_t owner;
        DescriptionRef latest;  // null past the limit
        CallTimes ticks{};
    };

    struct Call {
        uint32_t owner;
        DescriptionRef description;
        uint64_t serial;
        Ticks start, end;
    };

    struct Contents {
        Paths paths;
        std::vector<Operator> operators;
        std::map<std::pair<uint32_t, std::string>, uint32_t> owners_by_path;  // and type
        std::unordered_map<uint64_t, uint32_t> owners_by_node;
        std::unordered_map<uint32_t, uint32_t> child_counts;  // by owner
        std::vector<Shape> shapes;
        std::unordered_map<uint64_t, uint32_t> shapes_by_key;
        std::deque<Call> calls;
        std::map<std::pair<uint32_t, std::string_view>, MemoryEntry> memory;
        Losses losses{};
    };

    uint32_t owner_of(const Node& node);
    void add_shape(uint32_t owner, const FinishedCall& call);

    const size_t most_calls_;
    const ClockAnchor anchor_ = ClockAnchor::take();
    mutable std::mutex mutex_;
    bool closed_ = false;
    Contents contents_;
};

}  // namespace scopeline::detail
