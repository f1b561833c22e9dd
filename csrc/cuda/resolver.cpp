#include "cuda/resolver.hpp"

#include <algorithm>
#include <cmath>

#include "cuda/thread_state.hpp"

namespace scopeline::detail::cuda {

// An unusable context still runs the action, which then calls no driver.
template <class Action>
void Resolver::with_context(Action action) {
    if (context_.check_alive() != Skip::no) return action();
    const BoundContext bound(context_.handle, nullptr);
    if (bound.result != success) {
        context_.disable(classify(bound.result));
        return action();
    }
    const RelaxedMode relaxed;
    if (relaxed.result == success) return action();
    context_.note_failure(relaxed.result);  // the next round tries again
}

PairQueue Resolver::poll() {
    PairQueue arrived = context_.take_handed_in(), resolved;
    while (Pair* pair = arrived.pop()) queues_[pair->stream].push(pair);
    if (queues_.empty()) return resolved;

    anchor_.begin_round();
    with_context([&] {
        for (auto stream = queues_.begin(); stream != queues_.end();) {
            PairQueue& queue = stream->second;
            while (queue.front() && resolve(*queue.front())) resolved.push(queue.pop());
            stream = queue.front() ? std::next(stream) : queues_.erase(stream);
        }
    });
    return resolved;
}

bool Resolver::resolve(Pair& pair) {
    const auto fail = [&](Skip skip) {
        pair.skip = skip;
        pair.recorded = Pair::Recorded::failed;
        return true;
    };
    if (!context_.may_call())
        return fail(may_call_driver() ? context_.unusable() : Skip::unavailable);
    if (pair.recorded == Pair::Recorded::failed) return true;

    // Only a query tells of completion and of faults: the newer elapsed-time call may not.
    const bool whole = pair.recorded == Pair::Recorded::both;
    Result result = driver().cuEventQuery(whole ? pair.end : pair.start);
    if (result == not_ready) return false;
    double duration = 0;
    if (result == success && whole) result = elapsed_nanoseconds(pair.start, pair.end, duration);
    if (result != success) return fail(context_.note_failure(result));
    if (!whole) return true;

    context_.note_success();
    pair.duration = std::max<int64_t>(std::llround(duration), 0);
    if (pair.parent) pair.parent->children += pair.duration;
    pair.position = anchor_.position_of(pair.end);
    return true;
}

void Resolver::put_back(PairQueue pairs) {
    PairQueue sound;
    while (Pair* pair = pairs.pop()) {
        pair->subject = {};
        pair->children = 0;
        // An event whose record failed still holds its last time, which must never be read.
        (pair->recorded == Pair::Recorded::failed ? unwanted_ : sound).push(pair);
    }
    if (sound.front()) context_.recycle(sound);
    if (unwanted_.front()) with_context([&] { destroy_unwanted(); });
}

void Resolver::destroy_unwanted() {
    while (Pair* pair = unwanted_.pop()) context_.destroy(pair);
}

uint64_t Resolver::oldest_pending() const {
    uint64_t oldest = UINT64_MAX;
    for (const auto& stream : queues_) {
        const Pair* pair = stream.second.front();
        while (pair && pair->sequence == 0) pair = pair->next;
        if (pair) oldest = std::min(oldest, pair->sequence);
    }
    return oldest;
}

void Resolver::release(uint64_t last_unwanted) {
    PairQueue pool = context_.take_pool();
    unwanted_.take_all(pool);
    for (auto stream = queues_.begin(); stream != queues_.end();) {
        PairQueue& queue = stream->second;
        while (queue.front() && queue.front()->sequence <= last_unwanted)
            unwanted_.push(queue.pop());
        stream = queue.front() ? std::next(stream) : queues_.erase(stream);
    }
    if (!unwanted_.front() && !anchor_.holds_anything()) return;
    with_context([&] {
        destroy_unwanted();
        anchor_.release();
    });
}

}  // namespace scopeline::detail::cuda
