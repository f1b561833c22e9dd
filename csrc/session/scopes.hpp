// What guards call. Nothing here throws: a call that cannot be recorded is counted.
#pragma once

#include "session/lifecycle.hpp"

namespace scopeline::detail {

// For a host that is up to date: whether it has to look up the current stream for a scope with that
// device.
bool needs_stream(Device declared) noexcept;

// A guard first starts a session, unless it is inside a profiler's or another guard's.
void enter_scope(const Name& name, Owner owner, Target&& target, bool is_guard) noexcept;

// If this was an outermost guard, returns its session, for the caller to finish.
SessionRef exit_scope(const Exit& exit, Ticks end) noexcept;

void suspend_call(SuspendedCall& call, Owner owner) noexcept;
// False if there is nothing to continue, and the caller has to enter a scope.
bool resume_call(SuspendedCall& call, const Target& current) noexcept;

// For the profiler's own work, which the calling thread has just done.
void leave_out(int64_t ticks) noexcept;

// For a host. The first brings the thread up to date, and returns whether it is recording.
bool sync_thread() noexcept;
void switch_task(TaskKey task, Place creator) noexcept;
void drop_task(TaskKey task) noexcept;

// A native scope's owner is its token, which is never 0.
inline Owner token_of(uint64_t id, Owner salt) { return id << 16 | salt; }

// Inlined, the slow paths would make the warm one save registers.
[[gnu::noinline]] Owner begin_native_slowly(uint64_t id, const char* text, size_t length) noexcept;
Owner begin_native_with(const Name& name, Target&& target, bool is_guard) noexcept;
// `end` is 0 if the clock has not been read.
[[gnu::noinline]] void end_native_slowly(Owner token, Ticks end) noexcept;

[[gnu::always_inline]] inline Owner begin_native(const Name& name) noexcept {
    HotState& state = *scopeline_private_thread;
    const Owner token = token_of(name.id, state.token_salt);
    if (SCOPELINE_LIKELY(state.is_fast() && state.same_context() &&
                         state.try_enter(name.id, token, read_counter)))
        return token;
    return begin_native_slowly(name.id, name.text.data(), name.text.size());
}

inline Owner begin_native_under(const Parent& parent, const Name& name) noexcept {
    HotState& state = *scopeline_private_thread;
    const Owner token = token_of(name.id, state.token_salt);
    if (SCOPELINE_LIKELY(state.is_fast() && state.same_context() &&
                         state.try_enter_under(parent, name.id, token, read_counter)))
        return token;
    Target target;
    target.parent = parent;
    return begin_native_with(name, std::move(target), false);
}

// A native scope cannot wait in a task, so a matching token proves that this is its stack.
[[gnu::always_inline]] inline void end_native(Owner token) noexcept {
    HotState& state = *scopeline_private_thread;
    if (SCOPELINE_UNLIKELY(!state.is_fast())) return end_native_slowly(token, 0);
    const Ticks end = read_counter();
    Node* node = state.current;
    if (SCOPELINE_LIKELY(node->owner.own() == token && state.try_exit(node, end))) return;
    end_native_slowly(token, end);
}

}  // namespace scopeline::detail
