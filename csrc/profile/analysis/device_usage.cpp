#include "profile/analysis/device_usage.hpp"

#include <algorithm>

#include "profile/analysis/collective_names.hpp"
#include "profile/analysis/gpu_idle.hpp"
#include "profile/spans.hpp"

namespace scopeline::detail {

DeviceUsage usage_of(uint32_t rank, int32_t device, std::vector<DeviceSpan> spans,
                     const HostActivity* host) {
    std::sort(spans.begin(), spans.end(), [](const DeviceSpan& left, const DeviceSpan& right) {
        return left.start < right.start;
    });
    Coverage busy, communication;
    std::map<uint32_t, Coverage> streams;
    int64_t last = INT64_MIN;
    for (const DeviceSpan& span : spans) {
        busy.add(span.start, span.end);
        streams[span.stream].add(span.start, span.end);
        if (span.communicates) communication.add(span.start, span.end);
        last = std::max(last, span.end);
    }
    DeviceUsage usage{rank, device, busy.covered(), 0, communication.covered()};
    if (!spans.empty()) usage.idle = last - spans.front().start - usage.busy;
    for (const auto& stream : streams) add_time(usage.summed, stream.second.covered());
    if (host) explain_idle_time(usage, spans, *host);

    // A stream does one thing at a time, so a scope around a collective is no other work.
    struct Edge {
        int64_t time;
        uint32_t stream;
        bool communicates;
        int change;
    };
    std::vector<Edge> edges;
    if (usage.communication == 0) return usage;
    for (const DeviceSpan& span : spans) {
        edges.push_back({span.start, span.stream, span.communicates, 1});
        edges.push_back({span.end, span.stream, span.communicates, -1});
    }
    std::stable_sort(edges.begin(), edges.end(),
                     [](const Edge& left, const Edge& right) { return left.time < right.time; });
    std::map<uint32_t, std::pair<int, int>> running;  // by stream: collectives, and other spans
    int collectives = 0, computing_streams = 0;
    int64_t previous = 0;
    for (const Edge& edge : edges) {
        if (collectives > 0 && computing_streams == 0) usage.exposed += edge.time - previous;
        previous = edge.time;
        auto& [talking, others] = running[edge.stream];
        computing_streams -= talking == 0 && others > 0;
        (edge.communicates ? talking : others) += edge.change;
        computing_streams += talking == 0 && others > 0;
        if (edge.communicates) collectives += edge.change;
    }
    return usage;
}

std::vector<DeviceUsage> device_usage(const Profile& profile) {
    if (!profile.devices.empty()) return profile.devices;
    // Runs share no time line, so each has its own figures.
    std::map<std::tuple<uint32_t, int32_t, uint32_t>, std::vector<DeviceSpan>> spans;
    std::vector<std::optional<bool>> communicates(profile.paths.name_count());
    for (const Event& event : profile.events) {
        if (event.stream == none) continue;
        std::optional<bool>& known = communicates[profile.paths.name_id(event.path)];
        if (!known) known = is_communication(profile.paths.name(event.path));
        const Thread& thread = profile.threads[event.thread];
        spans[{thread.rank, profile.streams[event.stream].device, thread.run}].push_back(
            {event.start, end_of(event), event.stream, *known});
    }
    std::vector<DeviceUsage> usages;
    for (auto& [key, list] : spans)
        usages.push_back(usage_of(std::get<0>(key), std::get<1>(key), std::move(list)));
    return added_up(usages);
}

std::vector<DeviceUsage> added_up(const std::vector<DeviceUsage>& usages) {
    std::map<std::pair<uint32_t, int32_t>, DeviceUsage> sums;
    for (const DeviceUsage& usage : usages) {
        DeviceUsage& sum =
            sums.try_emplace({usage.rank, usage.device}, DeviceUsage{usage.rank, usage.device})
                .first->second;
        for (auto time : {&DeviceUsage::busy, &DeviceUsage::idle, &DeviceUsage::communication,
                          &DeviceUsage::exposed, &DeviceUsage::summed})
            add_time(sum.*time, usage.*time);
        add_idle_times(sum, usage);
    }
    std::vector<DeviceUsage> result;
    for (const auto& sum : sums) result.push_back(sum.second);
    return result;
}

}  // namespace scopeline::detail
