#include "cuda/anchor.hpp"

#include <cmath>
#include <thread>
#include <utility>

#include "os/clock.hpp"

namespace scopeline::detail::cuda {
namespace {

using namespace std::chrono_literals;

// The clocks drift apart, and a float of milliseconds is coarser than the GPU's timer past 8 s.
constexpr auto lifetime = 1s;
constexpr double farthest_nanoseconds = 2e9;

constexpr int tries = 3;
constexpr auto eager_wait = 100us;
// Streams share a few hardware queues, so even an idle one may wait behind another's kernels.
constexpr auto patience = 20ms, first_patience = 1000ms, pause_after_failure = 500ms;

}  // namespace

Result elapsed_nanoseconds(EventHandle from, EventHandle to, double& nanoseconds) {
    float milliseconds = 0;
    const Result result = driver().cuEventElapsedTime(&milliseconds, from, to);
    nanoseconds = double(milliseconds) * 1e6;
    return result;
}

void Anchor::begin_round() {
    const Clock::time_point present = Clock::now();
    is_fresh_ = event_ && present - taken_ < lifetime;
    may_renew_ = !event_ || taken_ >= tried_ || present - tried_ > pause_after_failure;
}

// If the GPU is too busy for a new anchor, an old one is better than none.
std::optional<Position> Anchor::position_of(EventHandle event) {
    std::optional<double> distance = is_fresh_ ? nanoseconds_to(event) : std::nullopt;
    if (!distance || std::abs(*distance) > farthest_nanoseconds) {
        if (std::exchange(may_renew_, false)) renew();
        distance = event_ && context_.may_call() ? nanoseconds_to(event) : std::nullopt;
    }
    if (!distance) return std::nullopt;
    return Position{time_, *distance};
}

// Moves `before` up to the last moment at which the event was still to come.
Result Anchor::await(EventHandle event, Clock::duration limit, Ticks& before) {
    for (const Clock::time_point start = Clock::now();;) {
        const Clock::duration waited = Clock::now() - start;
        const Ticks asked = now();
        const Result result = driver().cuEventQuery(event);
        if (result != not_ready || waited > limit) return result;
        before = asked;
        if (waited > eager_wait) std::this_thread::sleep_for(eager_wait);
    }
}

// Drivers are not known to agree on a negative distance.
std::optional<double> Anchor::nanoseconds_to(EventHandle event) {
    double distance;
    if (!call(elapsed_nanoseconds(event_, event, distance))) return std::nullopt;
    if (distance > 0) return distance;
    if (!call(elapsed_nanoseconds(event, event_, distance))) return std::nullopt;
    return -distance;
}

// Keeps the try with the tightest bracket.
void Anchor::renew() {
    const bool is_first = std::exchange(tried_, Clock::now()) == Clock::time_point{};
    if (!stream_ && !call(driver().cuStreamCreate(&stream_, non_blocking_stream))) {
        stream_ = nullptr;
        return;
    }
    Ticks tightest = UINT64_MAX;
    for (int attempt = 0; attempt < tries; ++attempt) {
        EventHandle event;
        if (!call(driver().cuEventCreate(&event, 0))) break;
        Ticks before = now();
        Result result = driver().cuEventRecord(event, stream_);
        if (result == success)
            result = await(event, is_first && !event_ ? first_patience : patience, before);
        const Ticks width = ticks_between(before, now());
        const bool complete = result != not_ready && call(result);
        if (complete && width < tightest) {
            tightest = width;
            std::swap(event, event_);
            time_ = before + width / 2;
            taken_ = Clock::now();
        }
        destroy(event);
        if (!complete) break;
    }
    is_fresh_ = is_fresh_ || tightest != UINT64_MAX;
}

void Anchor::release() {
    destroy(std::exchange(event_, nullptr));
    if (stream_ && context_.may_call()) call(driver().cuStreamDestroy_v2(stream_));
    stream_ = nullptr;
    tried_ = {};
}

bool Anchor::call(Result result) {
    if (result != success) context_.note_failure(result);
    return result == success;
}

void Anchor::destroy(EventHandle event) {
    if (event && context_.may_call()) call(driver().cuEventDestroy_v2(event));
}

}  // namespace scopeline::detail::cuda
