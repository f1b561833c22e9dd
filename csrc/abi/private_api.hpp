// What the Python binding uses of the runtime beyond the C ABI. The two are built together, and
// nothing here is promised from one build to the next.
#pragma once

#include "abi/profiler.hpp"
#include "collectors/kernels/kernel_feed.hpp"
#include "collectors/machine/machine_collector.hpp"
#include "collectors/operators/described_call.hpp"
#include "collectors/parameters/parameter_collector.hpp"
#include "collectors/progress/progress_collector.hpp"
#include "collectors/samples/interpreter.hpp"
#include "collectors/tensors/allocator_hooks.hpp"
#include "collectors/tensors/tensor_collector.hpp"
#include "collectors/work/own_modes.hpp"
#include "collectors/work/work_collector.hpp"
#include "os/process.hpp"
#include "session/errands.hpp"
#include "session/guard_report.hpp"
#include "session/scope_cost.hpp"
#include "session/scopes.hpp"
#include "session/this_thread.hpp"

namespace scopeline::detail {

#define SCOPELINE_PRIVATE_FUNCTIONS(ITEM) \
    ITEM(is_enabled)                      \
    ITEM(now)                             \
    ITEM(enter_scope)                     \
    ITEM(exit_scope)                      \
    ITEM(suspend_call)                    \
    ITEM(resume_call)                     \
    ITEM(needs_stream)                    \
    ITEM(begin_described)                 \
    ITEM(end_described)                   \
    ITEM(note_described)                  \
    ITEM(share_description)               \
    ITEM(sync_thread)                     \
    ITEM(switch_task)                     \
    ITEM(drop_task)                       \
    ITEM(here)                            \
    ITEM(parent_at)                       \
    ITEM(begin_errand)                    \
    ITEM(end_errand)                      \
    ITEM(resume_stranded)                 \
    ITEM(attach_host)                     \
    ITEM(detach_host)                     \
    ITEM(measure_cost)                    \
    ITEM(start_profiler)                  \
    ITEM(step_profiler)                   \
    ITEM(step_automatically)              \
    ITEM(has_session_with)                \
    ITEM(begin_tally)                     \
    ITEM(add_to_tally)                    \
    ITEM(add_tally)                       \
    ITEM(leave_out)                       \
    ITEM(hide_own_modes)                  \
    ITEM(give_up_kernels)                 \
    ITEM(note_machine)                    \
    ITEM(follow_tensors)                  \
    ITEM(mark_nodes)                      \
    ITEM(label_tensors)                   \
    ITEM(release_tensor)                  \
    ITEM(release_saved)                   \
    ITEM(begin_native_with)               \
    ITEM(end_native_slowly)               \
    ITEM(resident_bytes)                  \
    ITEM(note_parameters)                 \
    ITEM(note_rank)                       \
    ITEM(note_group)                      \
    ITEM(note_collective)                 \
    ITEM(note_awaited)                    \
    ITEM(note_loops)                      \
    ITEM(read_profiler)                   \
    ITEM(forget_earlier_children)         \
    ITEM(open_session)                    \
    ITEM(add_tags)                        \
    ITEM(snapshot_session)                \
    ITEM(guard_report)                    \
    ITEM(open_tickets)                    \
    ITEM(join_recordings)                 \
    ITEM(flush_folder)                    \
    ITEM(offer_interpreter)               \
    ITEM(notify)

struct PrivateApi {
#define SCOPELINE_DECLARE(function) decltype(&detail::function) function;
    SCOPELINE_PRIVATE_FUNCTIONS(SCOPELINE_DECLARE)
#undef SCOPELINE_DECLARE
};

}  // namespace scopeline::detail

// Null if the library is from another build than `build`, or has profiling compiled out.
extern "C" [[gnu::visibility("default")]] const scopeline::detail::PrivateApi*
scopeline_private_api(const char* build);
