// What a profiler does with its session and its children, in C and in Python alike.
#pragma once

#include "checkpoint/child_sessions.hpp"

namespace scopeline::detail {

// Runs what may take long. An interpreter gives up its lock meanwhile.
using Wait = void (*)(const std::function<void()>& action);
inline void wait_plainly(const std::function<void()>& action) { action(); }

// `output` may be null. Throws std::system_error.
SessionRef start_profiler(Options options, const OutputOptions* output, Wait wait);
// Ends a step, and pauses or resumes as the schedule says.
void step_profiler(Session& session, std::optional<uint64_t> samples, Wait wait);
// The same for each automatic session whose steps the program does not mark.
void step_automatically(StepEvent event, const StepReport& report, Wait wait);
bool has_session_with(bool Options::* option);

enum class Read { snapshot, reset, stop };
// `children` is null for a caller that does not merge them.
ProfileRef read_profiler(Session& session, Read how, ChildFiles* children, Wait wait);
// After a reset, once their files have been read.
void forget_earlier_children(Session& session);

// Of those that are not in the background.
SessionRef open_session(uint64_t number);

// What an interpreter knows of its process, and the library cannot see.
enum class ProcessEvent {
    spawned_child,
    changed_signal_handler,
    set_fatal_handler,
    about_to_leave,  // with no exit handler
    failed_to_leave,
    ending_as_worker,
    ending,
    unloading_gpu,
};
void notify(ProcessEvent event);

}  // namespace scopeline::detail
