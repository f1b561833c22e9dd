#include "timeline.hpp"

#include <time.h>

#include <algorithm>

namespace stand_in {
namespace {

Nanoseconds monotonic_now() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * Nanoseconds{1'000'000'000} + time.tv_nsec;
}

std::optional<Nanoseconds> finish_time_of_head(const Queue& queue) {
    const Work& work = *queue.pending.front();
    if (work.stalled) return std::nullopt;
    Nanoseconds start = std::max(work.earliest_start, queue.free_at);
    for (const WorkPtr& prerequisite : work.prerequisites) {
        if (!prerequisite->done) return std::nullopt;
        start = std::max(start, prerequisite->finished_at);
    }
    return start + work.duration;
}

}  // namespace

Nanoseconds DeviceClock::exact_reading(Nanoseconds host_time) const {
    const Nanoseconds span = host_time - host_origin;
    return reading_at_origin + span + static_cast<Nanoseconds>(span * drift_ppm / 1e6);
}

Nanoseconds DeviceClock::reading(Nanoseconds host_time) const {
    return exact_reading(host_time) / tick * tick;
}

void DeviceClock::set_drift(double ppm, Nanoseconds now) {
    reading_at_origin = exact_reading(now);
    host_origin = now;
    drift_ppm = ppm;
}

Nanoseconds Timeline::now() const { return manual_ ? base_ : base_ + monotonic_now(); }

void Timeline::set_manual(bool manual) {
    const Nanoseconds time = now();
    manual_ = manual;
    base_ = manual ? time : time - monotonic_now();
}

void Timeline::advance(Nanoseconds duration) {
    base_ += duration;
    ++step_;
    settle();
}

void Timeline::advance_to_next_completion() {
    std::optional<Nanoseconds> next;
    for (const auto& queue : busy_) {
        const auto finish = finish_time_of_head(*queue);
        if (finish && (!next || *finish < *next)) next = finish;
    }
    if (next) advance(std::max<Nanoseconds>(0, *next - now()));
}

void Timeline::submit(const std::shared_ptr<Queue>& queue, const WorkPtr& work,
                      bool needs_advance) {
    work->submitted_in_step = needs_advance ? step_ : 0;
    if (queue->pending.empty()) busy_.push_back(queue);
    queue->pending.push_back(work);
}

bool Timeline::finish_head(Queue& queue, Nanoseconds time) const {
    if (queue.pending.empty()) return false;
    Work& work = *queue.pending.front();
    if (manual_ && work.submitted_in_step == step_) return false;
    const auto finish = finish_time_of_head(queue);
    if (!finish || *finish > time) return false;
    work.done = true;
    work.finished_at = queue.free_at = *finish;
    work.timestamp = queue.clock->reading(*finish);
    work.prerequisites.clear();
    queue.pending.pop_front();
    return true;
}

void Timeline::settle() {
    const Nanoseconds time = now();
    // Repeated because one queue's progress can unblock a queue already visited.
    for (bool progressed = true; progressed;) {
        progressed = false;
        for (const auto& queue : busy_) {
            while (finish_head(*queue, time)) progressed = true;
        }
    }
    const auto is_idle = [](const auto& queue) { return queue->pending.empty(); };
    busy_.erase(std::remove_if(busy_.begin(), busy_.end(), is_idle), busy_.end());
}

}  // namespace stand_in
