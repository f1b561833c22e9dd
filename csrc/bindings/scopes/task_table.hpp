// The tasks, of asyncio or Trio, and the greenlets that have run scopes on one thread.
#pragma once

#include <unordered_map>

#include "bindings/python/objects.hpp"
#include "bindings/python/runtime_link.hpp"

namespace scopeline::detail {

class TaskTable {
  public:
    // Switches to the running task's stack, or the thread's own. Returns whether a loop is running.
    // It runs no Python code, so no signal handler can raise inside it.
    bool follow(PyObject* context);

    // Without the interpreter's lock only a task seen before can be told, by its context.
    void follow_unlocked(PyObject* context);

  private:
    struct Task {
        nb::object weak;  // an address is reused once its task has died
        PyObject* context = nullptr;
        Place creator;
    };

    nb::object running_loop();
    nb::object running_trio_task();
    nb::object running_greenlet();
    void switch_to(PyObject* task, PyObject* context);
    void drop_dead_tasks();

    nb::object get_loop_, get_task_, trio_state_, task_name_, get_greenlet_, parent_name_;
    std::unordered_map<PyObject*, Task> tasks_;
    std::unordered_map<PyObject*, PyObject*> tasks_by_context_;
    size_t sweep_at_ = 0;
};

}  // namespace scopeline::detail
