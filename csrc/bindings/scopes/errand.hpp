// The work that a Python thread is doing for a scope elsewhere: see session/errands.hpp.
//
// A pool that is known says where each piece begins and ends. Any other is told by the copy of a
// task's context that it runs in. The runtime hears of an errand only at its first scope.
#pragma once

#include "bindings/python/objects.hpp"
#include "bindings/python/runtime_link.hpp"

namespace scopeline::detail {

class Errand {
  public:
    bool is_announced() const { return parent_ && !context_.is_valid(); }
    bool is_told() const { return is_told_; }
    void announce(const Parent& parent) { parent_ = parent; }
    void end();

    void end_if_context_was_left();
    // For a context in which no task runs.
    void look_in(PyObject* context);
    void ignore(nb::object thread_context) { thread_context_ = std::move(thread_context); }

    // Needs no interpreter's lock. Returns whether resume_generators() has anything to look for.
    bool tell_runtime();
    static void resume_generators();

  private:
    std::optional<Parent> parent_;
    bool is_told_ = false;
    nb::object context_;         // weak
    nb::object thread_context_;  // weak: the copy that a thread may start in
};

}  // namespace scopeline::detail
