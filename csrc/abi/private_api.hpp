// What the Python binding uses of the runtime beyond the C ABI. The two are built together, and
// nothing here is promised from one build to the next.
#pragma once

#include "checkpoint/child_sessions.hpp"
#include "collectors/operators/described_call.hpp"
#include "os/termination.hpp"
#include "session/guard_report.hpp"
#include "session/scope_cost.hpp"
#include "session/scopes.hpp"
#include "session/this_thread.hpp"

namespace scopeline::detail {

inline bool gpu_is_busy() { return cuda::is_polling(); }
inline void shut_down_gpu() { cuda::shut_down(); }
inline void set_gpu_wait(int milliseconds) {
    cuda::set_time_limit(std::chrono::milliseconds(milliseconds));
}

#define SCOPELINE_PRIVATE_FUNCTIONS(ITEM) \
    ITEM(is_enabled)                      \
    ITEM(now)                             \
    ITEM(enter_scope)                     \
    ITEM(enter_guard)                     \
    ITEM(exit_scope)                      \
    ITEM(suspend_call)                    \
    ITEM(resume_call)                     \
    ITEM(begin_described)                 \
    ITEM(end_described)                   \
    ITEM(note_described)                  \
    ITEM(share_description)               \
    ITEM(sync_thread)                     \
    ITEM(switch_task)                     \
    ITEM(drop_task)                       \
    ITEM(attach_host)                     \
    ITEM(detach_host)                     \
    ITEM(start_session)                   \
    ITEM(start_with_output)               \
    ITEM(begin_output)                    \
    ITEM(open_tickets)                    \
    ITEM(join_recordings)                 \
    ITEM(flush_children)                  \
    ITEM(finish_outputs)                  \
    ITEM(children_of)                     \
    ITEM(forget_earlier_children)         \
    ITEM(set_outputs_leaving)             \
    ITEM(delay_signals_again)             \
    ITEM(count_spawned_child)             \
    ITEM(end_step)                        \
    ITEM(follow_schedule)                 \
    ITEM(reset_session)                   \
    ITEM(stop_session)                    \
    ITEM(finish_session)                  \
    ITEM(needs_stream)                    \
    ITEM(gpu_is_busy)                     \
    ITEM(shut_down_gpu)                   \
    ITEM(set_gpu_wait)                    \
    ITEM(snapshot_session)                \
    ITEM(oldest_session)                  \
    ITEM(guard_report)                    \
    ITEM(measure_cost)                    \
    ITEM(choose_clock)                    \
    ITEM(set_clock)                       \
    ITEM(advance_manual_clock)            \
    ITEM(forget_native_costs)

struct PrivateApi {
#define SCOPELINE_DECLARE(function) decltype(&detail::function) function;
    SCOPELINE_PRIVATE_FUNCTIONS(SCOPELINE_DECLARE)
#undef SCOPELINE_DECLARE
};

}  // namespace scopeline::detail

// Null if the library is from another build than `build`, or has profiling compiled out.
extern "C" [[gnu::visibility("default")]] const scopeline::detail::PrivateApi*
scopeline_private_api(const char* build);
