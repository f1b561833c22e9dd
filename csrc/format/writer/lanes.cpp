#include "format/writer/lanes.hpp"

#include <algorithm>
#include <numeric>
#include <queue>

#include "profile/spans.hpp"

namespace scopeline::detail {
namespace {

// Events that nest strictly, and so stay on one lane.
struct Strand {
    Lane owner;
    bool is_extra;
    int64_t start;
    int64_t end;
};

// Each stack is a strand, and so is each event that breaks out of its stack.
std::vector<Strand> find_strands(const std::vector<Event>& events,
                                 std::vector<uint32_t>& strand_of) {
    std::vector<Strand> strands;
    std::vector<int64_t> ends;
    uint32_t current = 0;
    for (size_t at = 0; at < events.size(); ++at) {
        const Event& event = events[at];
        const Lane owner{event.thread, event.stream};
        // A track is used again by later tasks, so it holds no lane between its calls.
        if (at == 0 || !on_one_stack(event, events[at - 1]) ||
            (event.track != 0 && strands[current].end < event.start)) {
            ends.clear();
            current = uint32_t(strands.size());
            strands.push_back({owner, event.track != 0, event.start, event.start});
        }
        while (!ends.empty() && ends.back() <= event.start) ends.pop_back();
        if (ends.empty() || end_of(event) <= ends.back()) {
            ends.push_back(end_of(event));
            strands[current].end = std::max(strands[current].end, end_of(event));
            strand_of.push_back(current);
        } else {
            strand_of.push_back(uint32_t(strands.size()));
            strands.push_back({owner, true, event.start, end_of(event)});
        }
    }
    return strands;
}

}  // namespace

LanePlan plan_lanes(const std::vector<Event>& events) {
    LanePlan plan;
    plan.lane_of.reserve(events.size());
    const std::vector<Strand> strands = find_strands(events, plan.lane_of);
    const auto group = [&](uint32_t at) {
        return std::tuple(strands[at].owner.thread, strands[at].owner.stream + 1,
                          strands[at].is_extra);
    };
    std::vector<uint32_t> order(strands.size()), lanes(strands.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](uint32_t left, uint32_t right) {
        return std::pair(group(left), strands[left].start) <
               std::pair(group(right), strands[right].start);
    });

    using Use = std::pair<int64_t, uint32_t>;  // until when, which lane
    std::priority_queue<Use, std::vector<Use>, std::greater<>> in_use;
    for (size_t at = 0; at < order.size(); ++at) {
        const Strand& strand = strands[order[at]];
        if (at > 0 && group(order[at]) != group(order[at - 1])) in_use = {};
        uint32_t& lane = lanes[order[at]];
        if (!in_use.empty() && in_use.top().first < strand.start) {
            lane = in_use.top().second;
            in_use.pop();
        } else {
            lane = uint32_t(plan.lanes.size());
            plan.lanes.push_back(strand.owner);
            plan.is_extra.push_back(strand.is_extra);
        }
        in_use.emplace(strand.end, lane);
    }
    const auto has_like = [&](size_t lane, size_t other) {
        return other < plan.lanes.size() && plan.lanes[other].thread == plan.lanes[lane].thread &&
               plan.lanes[other].stream == plan.lanes[lane].stream;
    };
    for (size_t lane = 0; lane < plan.lanes.size(); ++lane)
        if (!has_like(lane, lane - 1) && !has_like(lane, lane + 1)) plan.is_extra[lane] = false;
    for (uint32_t& strand : plan.lane_of) strand = lanes[strand];
    return plan;
}

}  // namespace scopeline::detail
