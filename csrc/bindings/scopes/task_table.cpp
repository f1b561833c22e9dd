#include "bindings/scopes/task_table.hpp"

#include "bindings/scopes/task_parent.hpp"

namespace scopeline::detail {
namespace {

TaskKey key_of(PyObject* task) { return reinterpret_cast<TaskKey>(task); }

// A greenlet starts with none, but follow_unlocked() has nothing else to tell it by.
PyObject* first_context() {
    checked(PyContext_CopyCurrent());
    return PyThreadState_Get()->context;
}

}  // namespace

bool TaskTable::follow(PyObject* context) {
    const nb::object loop = running_loop();
    nb::object task = loop.is_none() ? nb::none() : get_task_(loop);
    if (task.is_none()) task = running_trio_task();
    // A greenlet inside a task, as SQLAlchemy runs them, is a call of that task.
    if (!task.is_none())
        switch_to(task.ptr(), context);
    else if (const nb::object greenlet = running_greenlet(); !greenlet.is_none())
        switch_to(greenlet.ptr(), context ? context : first_context());
    else
        runtime->switch_task(0, {});
    return !loop.is_none() || !task.is_none();
}

void TaskTable::follow_unlocked(PyObject* context) {
    for (; context; context = fields_of_context(context)->previous) {
        const auto known = tasks_by_context_.find(context);
        if (known == tasks_by_context_.end()) continue;
        const auto task = tasks_.find(known->second);
        if (task == tasks_.end() || task->second.context != context ||
            !refers_to(task->second.weak.ptr(), task->first))
            continue;
        return runtime->switch_task(key_of(task->first), task->second.creator);
    }
    runtime->switch_task(0, {});
}

nb::object TaskTable::running_loop() {
    if (!get_loop_.is_valid()) {
        const nb::object module = loaded_module("_asyncio");
        if (!module.is_valid()) return nb::none();
#if PY_VERSION_HEX >= 0x030c0000
        get_task_ = module.attr("current_task");
#else
        get_task_ = module.attr("_current_tasks").attr("get");
#endif
        get_loop_ = module.attr("_get_running_loop");
    }
    return get_loop_();
}

// What trio.lowlevel.current_task() reads, which is Python code.
nb::object TaskTable::running_trio_task() {
    if (!trio_state_.is_valid()) {
        const nb::object module = loaded_module("trio._core._run");
        if (!module.is_valid() || !nb::hasattr(module, "GLOBAL_RUN_CONTEXT")) return nb::none();
        task_name_ = checked(PyUnicode_InternFromString("task"));
        trio_state_ = module.attr("GLOBAL_RUN_CONTEXT");
    }
    return nb::getattr(trio_state_, task_name_, nb::none());
}

// None for the thread's main one. A switch of greenlets is a change of context too.
nb::object TaskTable::running_greenlet() {
    if (!get_greenlet_.is_valid()) {
        const nb::object module = loaded_module("greenlet._greenlet");
        if (!module.is_valid()) return nb::none();
        parent_name_ = checked(PyUnicode_InternFromString("parent"));
        get_greenlet_ = module.attr("getcurrent");
    }
    const nb::object greenlet = get_greenlet_();
    return greenlet.attr(parent_name_).is_none() ? nb::none() : greenlet;
}

void TaskTable::switch_to(PyObject* task, PyObject* context) {
    if (std::max(tasks_.size(), tasks_by_context_.size()) >= sweep_at_) drop_dead_tasks();
    Task& entry = tasks_[task];
    if (!refers_to(entry.weak.ptr(), task)) {
        if (entry.weak.is_valid()) runtime->drop_task(key_of(task));
        entry.weak = checked(PyWeakref_NewRef(task, nullptr));
        entry.context = context;
        entry.creator = TaskParent::inherited(context);
        tasks_by_context_[context] = task;
    }
    runtime->switch_task(key_of(task), entry.creator);
}

void TaskTable::drop_dead_tasks() {
    tasks_by_context_.clear();
    for (auto task = tasks_.begin(); task != tasks_.end();) {
        if (refers_to(task->second.weak.ptr(), task->first)) {
            tasks_by_context_[task->second.context] = task->first;
            ++task;
        } else {
            runtime->drop_task(key_of(task->first));
            task = tasks_.erase(task);
        }
    }
    sweep_at_ = 2 * tasks_.size() + 64;
}

}  // namespace scopeline::detail
