#include "collectors/kernels/kernel_reader.hpp"

#include "collectors/kernels/graph_nodes.hpp"
#include "os/thread.hpp"

namespace scopeline::detail {
namespace {

constexpr uint64_t longest_kernel = 86'400'000'000'000, most_invalid_in_a_row = 10'000;

}  // namespace

KernelReader::Reading KernelReader::read_clocks() {
    Reading best{0, 0, 0, INT64_MAX};
    for (int attempt = 0; attempt < 3; ++attempt) {
        uint64_t theirs = 0;
        const int64_t before = monotonic_time();
        cupti::library().cuptiGetTimestamp(&theirs);
        const Reading reading{now(), int64_t(theirs), before, monotonic_time()};
        if (reading.after - reading.before < best.after - best.before) best = reading;
    }
    return best;
}

// CUPTI reads the wall clock, which can be set. After torch.profiler it may count cycles instead.
bool KernelReader::keep_pace(const Reading& earlier, const Reading& later) {
    const int64_t least = later.before - earlier.after, most = later.after - earlier.before;
    const int64_t theirs = later.theirs - earlier.theirs, slack = 50'000 + most / 100;
    return theirs >= least - slack && theirs <= most + slack;
}

std::string KernelReader::attach() {
    const ClockAnchor ours = ClockAnchor::take();
    if (std::string reason = cupti::subscribe(on_cupti_call); !reason.empty()) return reason;
    const Reading first = read_clocks();
    sleep_a_millisecond();
    anchor_ = read_clocks();
    invalid_in_a_row_ = 0;
    listen_to_launches(ours.nanoseconds_per_tick());
    if (keep_pace(first, anchor_)) return "";
    detach([](const KernelBatch&) {});
    return "CUPTI's clock does not count nanoseconds, as happens once torch.profiler has run";
}

std::string KernelReader::read(const Take& take) {
    const Reading earlier = std::exchange(anchor_, read_clocks());
    if (!keep_pace(earlier, anchor_)) jumped_ = anchor_.ticks;
    KernelBatch batch;
    const uint64_t dropped = cupti::read_buffers([&](const auto& activities) {
        convert(activities, batch);
        take(batch);
    });
    take({{}, take_blocking_calls(), dropped});
    return invalid_in_a_row_ < most_invalid_in_a_row
               ? ""
               : "CUPTI gives no more valid times, as 13.0 does after millions of graphs' kernels";
}

void KernelReader::detach(const Take& take) {
    ignore_launches();
    cupti::unsubscribe();
    read(take);
}

void KernelReader::convert(const std::vector<cupti::Activity>& activities, KernelBatch& batch) {
    batch.kernels.clear();
    batch.lost = 0;
    std::vector<std::pair<size_t, uint64_t>> nodes;
    for (const cupti::Activity& one : activities) {
        const std::optional<NotedLaunch> launch = launch_with(one.correlation);
        const Ticks launched = launch ? launch->time : anchor_.ticks;
        const bool is_valid = one.start != 0 && one.end - one.start <= longest_kernel;
        invalid_in_a_row_ = is_valid ? 0 : invalid_in_a_row_ + 1;
        if (!is_valid || (jumped_ && !is_before(jumped_, launched))) {
            ++batch.lost;
            continue;
        }
        if (one.node != 0) nodes.emplace_back(batch.kernels.size(), one.node);
        batch.kernels.push_back({launch ? launch->place : none, none, numbers_.of_name(one.name),
                                 numbers_.of_stream(one.device, one.context, one.stream), launched,
                                 anchor_.ticks, int64_t(one.start - uint64_t(anchor_.theirs)),
                                 int64_t(one.end - one.start), launch.has_value(), false});
    }
    const std::lock_guard lock(kernel_catalogue().mutex);
    for (const auto& [at, node] : nodes) {
        const std::optional<uint32_t> path = captured_path_of(node);
        batch.kernels[at].captured = path.value_or(none);
        batch.kernels[at].is_capture_unknown = !path;
    }
}

}  // namespace scopeline::detail
