// One call of a decorated generator, which is timed in pieces.
#pragma once

#include "bindings/python/objects.hpp"
#include "bindings/python/runtime_link.hpp"

namespace scopeline::detail {

// Takes the call with that owner off the stack, with those above it.
void suspend_scopes(SuspendedCall& call, Owner owner);
// Puts them back. False if they were not of this recording. It throws an interrupt.
bool resume_scopes(SuspendedCall& call);

void bind_generator_call(nb::module_& module);

}  // namespace scopeline::detail
