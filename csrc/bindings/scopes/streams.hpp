// Finds the stream that a Python scope is timed on. The rules are hooks, written in Python.
#pragma once

#include "bindings/python/objects.hpp"
#include "recorder/frame.hpp"

namespace scopeline::detail {

void bind_streams(nb::module_& module);

// For `stream=`. Throws if it is no stream.
cuda::StreamChoice given_stream(nb::handle stream);

// Sets the target's stream. It runs Python code, and returns false if an interrupt came meanwhile.
bool find_current_stream(Target& target);

// The runtime lets go of a stream on any thread, so the references are dropped here, later.
std::shared_ptr<void> keep_alive(PyObject* stream);
void release_finished_streams();

}  // namespace scopeline::detail
