#include "bindings/scopes/python_thread.hpp"

#include <utility>

namespace scopeline::detail {
namespace {

thread_local PythonThread* own_thread = nullptr;
// Finalisers run after a state's dictionary has gone, and nothing would detach a new host.
thread_local uint64_t ended_state_id = UINT64_MAX;

// From threading's table: current_thread() runs Python code, and registers foreign threads.
nb::object this_python_thread(nb::handle threading) {
    return threading.attr("_active")[nb::int_(PyThread_get_thread_ident())];
}

std::string name_of_this_thread() {
    try {
        const nb::object threading = loaded_module("threading");
        if (!threading.is_valid()) return "MainThread";
        return to_bytes(nb::object(this_python_thread(threading).attr("_name")));
    } catch (const nb::python_error&) {
        return "";
    }
}

// As _integrations/threads.py has noted it.
std::optional<uint64_t> guard_above_this_thread() {
    try {
        const nb::object threading = loaded_module("threading");
        if (!threading.is_valid()) return std::nullopt;
        const nb::object fields = this_python_thread(threading).attr("__dict__");
        uint64_t guard = 0;
        nb::try_cast(fields.attr("get")("_scopeline_guard", 0), guard);
        return guard;
    } catch (const nb::python_error&) {
        return std::nullopt;
    }
}

// Weak. From Python 3.14 a thread can start in a copy of its creator's.
nb::object context_of_this_thread() {
    try {
        const nb::object threading = loaded_module("threading");
        if (PY_VERSION_HEX < 0x030e0000 || !threading.is_valid()) return {};
        const nb::object context = this_python_thread(threading).attr("_context");
        return checked(PyWeakref_NewRef(context.ptr(), nullptr));
    } catch (const nb::python_error&) {
        return {};
    }
}

}  // namespace

PythonThread::PythonThread(PyThreadState* state)
    : state_(state), state_id_(PyThreadState_GetID(state)) {
    context_word = &state->context_ver;
    thread_name = name_of_this_thread();
    started_under = guard_above_this_thread();
    errand_.ignore(context_of_this_thread());
}

PythonThread* PythonThread::begin_errand(const Parent& parent) {
    PythonThread* thread = !runtime ? nullptr : own_thread ? own_thread : attach();
    if (!thread || thread->errand_.is_announced()) return nullptr;
    thread->end_errand();
    thread->errand_.announce(parent);
    HotState& hot = *scopeline_private_thread;
    if (hot.gate != Gate::stale) hot.context_seen = ~*hot.context_word;
    return thread;
}

void PythonThread::end_errand() {
    if (errand_.is_told()) current();  // a window may have opened, or a call have ended elsewhere
    errand_.end();
}

void PythonThread::run_on_scratch_recorder(nb::handle run_scopes, int count) {
    HotState& hot = *scopeline_private_thread;
    hot.host = this;
    hot.context_word = context_word;
    hot.context_seen = *context_word;
    hot.plain_thread = state_;
    // It has no stacks for tasks, and an import may well run in one: every notebook's does.
    const bool followed = std::exchange(followed_, true), in_loop = std::exchange(in_loop_, false);
    const nb::object result = nb::steal(PyObject_CallFunction(run_scopes.ptr(), "i", count));
    followed_ = followed;
    in_loop_ = in_loop;
    if (!result.is_valid()) throw nb::python_error();
}

void PythonThread::follow_context() {
    in_loop_ = false;
    followed_ = attached_state() == state_;
    if (!followed_) return errand_.tell_runtime(), tasks_.follow_unlocked(state_->context);

    const QuietSection quiet;
    note_.forget();
    try {
        PyObject* context = state_->context;
        errand_.end_if_context_was_left();
        const bool may_resume = errand_.tell_runtime();
        if (tasks_.follow(context)) {
            // A note in the thread's own context would outlive the loop.
            in_loop_ = context && fields_of_context(context)->entered;
        } else {
            errand_.look_in(context);
            if (errand_.tell_runtime() || may_resume) Errand::resume_generators();
        }
    } catch (const std::exception&) {
        runtime->switch_task(0, {});
    }
    HotState& hot = *scopeline_private_thread;
    hot.plain_thread = in_loop_ || hot.detours ? nullptr : state_;
}

PythonThread* PythonThread::catch_up() {
    PythonThread* thread = own_thread ? own_thread : attach();
    const bool recording = runtime->sync_thread();
    if (thread && recording && !thread->followed_) thread->follow_context();
    if (thread && !recording) thread->in_loop_ = false;
    return thread;
}

PythonThread* PythonThread::attach() {
    PyThreadState* state = PyThreadState_Get();
    if (PyThreadState_GetID(state) == ended_state_id) return nullptr;
    const QuietSection quiet;
    try {
        std::unique_ptr<PythonThread> thread(new PythonThread(state));
        if (!at_thread_state_end<PythonThread, detach>("scopeline.thread", thread.get()))
            return nullptr;
        own_thread = thread.release();
        own_thread->home_ = runtime->attach_host(*own_thread);
    } catch (const std::bad_alloc&) {
        // Scopes still work, all on the thread's own stack.
    }
    return own_thread;
}

void PythonThread::detach(PythonThread* thread) {
    if (thread->home_) runtime->detach_host(*thread->home_);
    if (thread != own_thread) return;  // leaked: its thread may be in a C++ scope right now
    own_thread = nullptr;
    ended_state_id = thread->state_id_;
    delete thread;
}

}  // namespace scopeline::detail
