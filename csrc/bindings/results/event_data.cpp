// A profile's events and counters. They are many, so they cross as arrays: see _model/events.py.
#include "bindings/results/profile_data.hpp"
#include "bindings/results/records.hpp"
#include "format/writer/lanes.hpp"
#include "profile/analysis/rows.hpp"
#include "profile/spans.hpp"

namespace scopeline::detail {
namespace {

struct Placed {
    int64_t start;
    int64_t duration;
    uint32_t path;
    uint32_t lane;
    uint32_t depth;
    uint32_t open;
};

nb::object lane_of(const Profile& profile, const Lane& lane, bool is_extra) {
    static RecordType record("scopeline.Lane");
    const Thread& thread = profile.threads[lane.thread];
    std::string title = title_of(thread);
    const bool queued = lane.stream != none && lane.stream != thread.stream;
    if (queued) title += ", " + profile.streams[lane.stream].name;
    if (is_extra) title += " (concurrent)";
    return record("title"_f = title, "kind"_f = thread.stream != none ? "kernels"
                                                : queued              ? "gpu"
                                                                      : "host");
}

// The lanes that a saved file has, and their events in order of start.
nb::tuple placed_events(const ProfileData& data) {
    std::vector<Event> events = data.profile->events;
    sort_by_stack(events);
    const LanePlan plan = plan_lanes(events);
    std::vector<Placed> placed;
    placed.reserve(events.size());
    for (size_t at = 0; at < events.size(); ++at) {
        const Event& event = events[at];
        placed.push_back(
            {event.start, event.duration, event.path, plan.lane_of[at], 0, event.open});
    }
    std::stable_sort(placed.begin(), placed.end(), [](const Placed& left, const Placed& right) {
        return std::pair(left.lane, left.start) < std::pair(right.lane, right.start);
    });
    std::vector<int64_t> ends;
    for (size_t at = 0; at < placed.size(); ++at) {
        Placed& event = placed[at];
        if (at > 0 && event.lane != placed[at - 1].lane) ends.clear();
        while (!ends.empty() && ends.back() <= event.start) ends.pop_back();
        event.depth = uint32_t(ends.size());
        ends.push_back(event.start + event.duration);
    }
    nb::list lanes;
    for (size_t at = 0; at < plan.lanes.size(); ++at)
        lanes.append(lane_of(*data.profile, plan.lanes[at], plan.is_extra[at]));
    return nb::make_tuple(lanes, array_of(placed));
}

nb::list counters_of(const ProfileData& data) {
    static RecordType record("scopeline.Counter");
    return list_of(data.profile->counters, [](const CounterSeries& counter) {
        Thread owner{counter.name};
        owner.process = counter.process;
        owner.rank = counter.rank;
        return record("title"_f = title_of(owner), "name"_f = counter.name,
                      "samples"_f = array_of(counter.samples));
    });
}

nb::bytes event_categories(const ProfileData& data) {
    const EventCategories categories(*data.profile);
    std::vector<uint32_t> found;
    for (const Event& event : data.profile->events) found.push_back(categories.of(event));
    return array_of(found);
}

}  // namespace

void bind_event_data(nb::class_<ProfileData>& type) {
    type.def("events", [](const ProfileData& data) { return array_of(data.profile->events); })
        .def("event_categories", event_categories)
        .def("placed_events", placed_events)
        .def("counters", counters_of);
}

}  // namespace scopeline::detail
