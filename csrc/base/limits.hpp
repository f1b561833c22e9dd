// Every cap of the runtime. docs/reference/limits.md states them for users.
#pragma once

#include <chrono>
#include <cstddef>

namespace scopeline::detail::limits {

// For each thread of a recording.
constexpr size_t paths = 100'000;
constexpr size_t name_bytes = 16 << 20;
constexpr size_t inherited_task_parents = 10'000;  // nodes that a new tree keeps for idle tasks
constexpr size_t depth = 512;
constexpr size_t overflow_depth = 65'536;
constexpr size_t events = 1 << 27;

// For work that changes threads.
constexpr size_t outlasting_parents = 4096;
constexpr size_t stranded_calls = 4096;

// For outermost guards. A thread gets a new tree once it is past both of the last two.
constexpr size_t open_guards = 1024;
constexpr size_t claims = 32;
constexpr size_t claimed_nodes = 2048;

// For the slowest calls.
constexpr size_t slowest_calls = 5;  // of each scope
constexpr size_t slowest_scopes = 128;
constexpr size_t rows_of_call = 1024;
constexpr size_t spans_of_waiting_call = 512;  // one with more gets its tree at once
constexpr size_t least_events = 4096;  // in a thread's buffer, whatever a profile keeps of them
constexpr size_t ended_history_bytes = 8 << 20;
constexpr size_t tagged_calls = 8192;
constexpr size_t tags = 16;  // of one call
constexpr size_t tag_bytes = 256;

// For all the threads that have ended during a recording.
constexpr size_t finished_threads = 16'384;
constexpr size_t finished_entries = 150'000;
constexpr size_t finished_paths = 150'000;
constexpr size_t finished_name_bytes = 32 << 20;
constexpr size_t finished_events = 1 << 20;

// For each session with shapes=True.
constexpr size_t shapes = 65'536;
constexpr size_t described_items = 64;  // inputs, arguments or outputs of one call
constexpr size_t described_dims = 64;
constexpr size_t described_bytes = 256;  // of one text

// For each session's count().
constexpr size_t count_names = 1000;
constexpr size_t counts = 300'000;  // pairs of a name and a thread's scope

// For each session's stack samples.
constexpr size_t sampled_stacks = 4096;  // of a thread, in a scope and a state
constexpr size_t sampled_stacks_of_step = 64;
constexpr size_t blocking_stacks = 256;
constexpr size_t sampled_threads = 4096;  // alive
constexpr size_t ended_sampled_threads = 64;
constexpr size_t sampled_paths = 20'000;
constexpr size_t sampled_depth = 4096;
constexpr size_t sampled_name_length = 512;  // of a function or a file

// For each session's tensors.
constexpr size_t tensors = 1'000'000;     // alive at once
constexpr size_t tensor_places = 50'000;  // of one kind, scope and line
constexpr size_t tensor_lines = 4096;
constexpr size_t tensor_stacks = 65'536;  // whose lines are remembered
constexpr size_t tensor_groups = 100;     // in a profile, for one moment
constexpr size_t growing_tensor_groups = 8;
constexpr size_t tensor_history = 32;  // steps at which the groups are weighed
constexpr size_t tensor_curve = 256;   // points
constexpr size_t node_marks = 32'768;  // for each thread
constexpr size_t marking_threads = 256;
constexpr size_t waiting_calls = 256;  // of one scope

constexpr size_t checkpoint_events = 1000;  // for each thread
constexpr size_t backup_events = 16'000;    // for each child's file
constexpr size_t open_scopes = 1024;        // listed in a checkpoint

constexpr size_t itemised_steps = 8;
constexpr size_t itemised_waits = 256;  // of one step
constexpr size_t process_groups = 512;
constexpr size_t latest_collectives = 32;  // named for each group
constexpr size_t standing_frames = 256;

constexpr size_t gpu_pairs = 16'384;  // for each context
constexpr size_t gpu_streams = 4096;
constexpr std::chrono::seconds gpu_wait{10};

// For kernels=True. The first six are the process's, and the others each session's.
constexpr size_t activity_buffers = 32, activity_buffer_bytes = 1 << 20;
constexpr size_t noted_launches = 1 << 19;  // in calls of CUDA, until their kernels are reported
constexpr size_t kernel_names = 16'384;
constexpr size_t kernel_streams = 256;
constexpr size_t graph_nodes = 500'000;
constexpr size_t captured_paths = 50'000;
constexpr size_t kernel_cells = 100'000;  // of one scope, kernel and stream
constexpr size_t kernel_spans = 65'536;   // the latest, which tell why a device was idle
constexpr size_t kernel_periods = 256;    // of a schedule, likewise

}  // namespace scopeline::detail::limits
