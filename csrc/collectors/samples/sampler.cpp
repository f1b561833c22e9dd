#include "collectors/samples/sampler.hpp"

#include "cuda/poller.hpp"
#include "profile/lists.hpp"

namespace scopeline::detail {

namespace {

// The active stack is that of the last task that had a scope, which need not be the running one.
bool has_other_tasks(const ThreadLog& log, const Node* current, const Node* running) {
    if (current != running && current->kind != Node::Kind::floor && log.track != 0) return true;
    const auto is_around = [&](const Node* node) {
        const Node* above = running;
        while (above && above != node) above = above->parent;
        return above != nullptr;
    };
    return any_in(log.baselines.waiting(), [&](const Node* node) {
        return node->parked + (node->start != 0) > is_around(node);
    });
}

}  // namespace

Sampler::Round Sampler::sample(int64_t weight) {
    // A thread that native code lends to the interpreter comes and goes, and keeps its number.
    constexpr uint64_t rounds_between_sweeps = 16;
    Round round{registry().joined(), {}, {}};
    std::unordered_map<int, const ThreadLog*> logs;
    for (const auto& log : round.logs) logs[log->system_id] = log.get();
    const bool gpu_is_busy = cuda::has_work_pending();

    ++rounds_;
    list_threads();
    for (const InterpreterThread& thread : threads_) {
        Watched& watched = watched_[thread.system_id];
        if (!watched.number) watched.number = ++last_number_;
        if (std::exchange(watched.round, rounds_) == rounds_) continue;
        const auto known = logs.find(thread.system_id);
        const ThreadLog* log = known == logs.end() ? nullptr : known->second;

        // One that has not run since the last round still has the same stack.
        const std::optional<int64_t> cpu_time = thread_cpu_time(thread.system_id);
        const bool has_run = std::exchange(watched.cpu_time, cpu_time) != cpu_time || !cpu_time;
        const Node* current = log ? log->current.acquire() : nullptr;
        if (has_run || watched.state != ThreadState::waiting)
            watched.state = state_of(thread.system_id, cpu_time, has_run);
        if (has_run || !watched.stack) current = read_stack(thread, log, watched);

        // An idle thread that has no scope has nothing to do with the GPU.
        const bool is_at_work = log || watched.state == ThreadState::running;
        round.samples.push_back({watched.number, thread.system_id, log,
                                 log ? log->places.scope_in(watched.contexts, current) : nullptr,
                                 gpu_is_busy && is_at_work ? ThreadState::device : watched.state,
                                 watched.stack ? &*watched.stack : nullptr, weight});
        if (!watched.stack) continue;
        const bool holds_up_scopes = watched.stack->is_in_callback && log &&
                                     has_other_tasks(*log, current, round.samples.back().scope);
        watched.loop.add(*watched.stack, watched.state, watched.context_changes, holds_up_scopes,
                         weight, round.blocking);
    }

    for (auto one = watched_.begin();
         rounds_ % rounds_between_sweeps == 0 && one != watched_.end();) {
        const bool has_ended = one->second.round != rounds_ && !thread_cpu_time(one->first);
        if (has_ended) round.ended_threads.push_back(one->second.number);
        one = has_ended ? watched_.erase(one) : std::next(one);
    }
    return round;
}

std::optional<std::string> Sampler::whole_stack(int thread) {
    std::vector<uintptr_t> contexts;
    for (const InterpreterThread& known : threads_)
        if (known.system_id == thread && reader_->capture(known, contexts) &&
            reader_->resolve(frames_))
            return state_name(watched_[thread].state) +
                   spell_stack(frames_, *reader_, interpreter_.folders);
    return std::nullopt;
}

ThreadState Sampler::state_of(int thread, std::optional<int64_t> cpu_time, bool has_run) const {
    // Its clock moves only while it is on a CPU. Off one, it may have been pushed aside, even by
    // us.
    if (has_run && cpu_time && thread_cpu_time(thread) > cpu_time) return ThreadState::running;
    const std::optional<ThreadActivity> activity = activity_of_thread(thread);
    if (!activity) return ThreadState::waiting;
    if (activity->is_runnable) return ThreadState::running;
    const bool wants_lock =
        activity->futex >= interpreter_.lock_start && activity->futex < interpreter_.lock_end;
    return wants_lock ? ThreadState::gil : ThreadState::waiting;
}

// Returns the node that was current. A stack counts only if that stayed the same while it was read.
const Node* Sampler::read_stack(const InterpreterThread& thread, const ThreadLog* log,
                                Watched& watched) {
    constexpr int attempts = 6;
    const auto current = [&]() -> const Node* { return log ? log->current.acquire() : nullptr; };
    const Node* first = current();
    watched.stack.reset();
    for (int attempt = 0; attempt < attempts; ++attempt) {
        const Node* before = current();
        if (!reader_->capture(thread, watched.contexts) || current() != before ||
            !reader_->resolve(frames_))
            continue;
        watched.stack = name_stack(frames_, *reader_, interpreter_.folders);
        watched.context_changes = reader_->context_changes();
        return before;
    }
    return first;
}

}  // namespace scopeline::detail
