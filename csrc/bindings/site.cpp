#include "bindings/site.hpp"

#include <structmember.h>

#include "bindings/python_thread.hpp"
#include "bindings/sessions.hpp"

namespace scopeline::detail {
namespace {

PyTypeObject* site_type;
PyObject* exit_name;

bool is_off(const HotState& hot) {
    return !with_profiler || (hot.gate == Gate::stale && recording_number() == 0);
}

// The thread's state, if it is up to date and outside any event loop.
const PyThreadState* plain_state(const HotState& hot) {
    if (!with_profiler || SCOPELINE_UNLIKELY(hot.gate != Gate::fast)) return nullptr;
    const auto* state = static_cast<const PyThreadState*>(hot.plain_thread);
    return SCOPELINE_LIKELY(state && state->context_ver == hot.context_seen) ? state : nullptr;
}

Owner running_frame_of(const PythonThread* thread) {
    return running_frame(thread ? thread->state() : PyThreadState_Get());
}

void enter_slowly(Site& site, PythonThread* thread, Owner owner) {
    HotState& hot = *scopeline_private_thread;
    if (hot.gate != Gate::fast || !hot.try_enter(site.name.id, owner, read_counter)) {
        if (site.starts_recording)
            runtime->enter_guard(site.name, owner, {});
        else
            runtime->enter_scope(site.name, owner);
    }
    if (thread) thread->note_place();
}

[[gnu::noinline]] PyObject* enter_scope_slowly(Site& site) {
    PythonThread* thread = PythonThread::current();
    enter_slowly(site, thread, running_frame_of(thread));
    Py_RETURN_NONE;
}

PyObject* on_scope_entry(PyObject* self, PyObject* const*, size_t, PyObject*) {
    Site& site = *reinterpret_cast<Site*>(self);
    HotState& hot = *scopeline_private_thread;
    if (const PyThreadState* state = plain_state(hot)) {
        if (hot.try_enter(site.name.id, running_frame(state), read_counter)) Py_RETURN_NONE;
    } else if (is_off(hot)) {
        Py_RETURN_NONE;
    }
    return enter_scope_slowly(site);
}

[[gnu::noinline]] PyObject* enter_guard_slowly(Site& site) {
    if (!runtime) return current_handle();
    PythonThread* thread = PythonThread::current();
    enter_slowly(site, thread, running_frame_of(thread));
    return current_handle();
}

PyObject* on_guard_entry(PyObject* self, PyObject* const*, size_t, PyObject*) {
    Site& site = *reinterpret_cast<Site*>(self);
    HotState& hot = *scopeline_private_thread;
    const PyThreadState* state = plain_state(hot);
    if (state && hot.try_enter(site.name.id, running_frame(state), read_counter))
        return current_handle();
    return enter_guard_slowly(site);
}

bool frame_is_running(Owner owner) {
    const QuietSection quiet;
    nb::object frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
    while (frame.is_valid() && reinterpret_cast<FrameHead*>(frame.ptr())->frame != owner)
        frame = nb::steal(reinterpret_cast<PyObject*>(
            PyFrame_GetBack(reinterpret_cast<PyFrameObject*>(frame.ptr()))));
    return frame.is_valid();
}

// Code that never names __exit__ can only have come here through a `with` statement.
Exit::Kind kind_of_exit() {
    const QuietSection quiet;
    PyFrameObject* frame = PyEval_GetFrame();
    if (!frame) return Exit::Kind::paired;
    PyCodeObject* code = PyFrame_GetCode(frame);
    const bool by_hand = PySequence_Contains(code->co_names, exit_name) == 1;
    const bool resumable = code->co_flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR);
    Py_DECREF(code);
    return by_hand ? Exit::Kind::by_hand : resumable ? Exit::Kind::resumable : Exit::Kind::paired;
}

// `end` is 0 if the clock has not been read, `owner` is 0 for the running frame, and `kind` is
// empty where that frame has to tell.
[[gnu::noinline]] PyObject* exit_slowly(Site& site, Ticks end, Owner owner,
                                        std::optional<Exit::Kind> kind) {
    const Gate gate = scopeline_private_thread->gate;
    if (!end && gate != Gate::stale) end = gate == Gate::fast ? read_counter() : runtime->now();
    PythonThread* thread = PythonThread::current();
    if (gate == Gate::stale) end = runtime->now();  // a reset may have moved the call's start
    const bool by_frame = owner == 0;
    if (by_frame) owner = running_frame_of(thread);

    HotState& hot = *scopeline_private_thread;
    Node* top = hot.current;
    ProfileRef profile;
    if (hot.gate == Gate::stale || top->id != site.name.id || top->owner != owner ||
        !hot.try_exit(top, end))
        profile = runtime->exit_scope({site.name.id, owner, kind ? *kind : kind_of_exit(),
                                       by_frame ? frame_is_running : nullptr},
                                      end);
    if (thread) thread->note_place();
    if (profile) return finish_guard(std::move(profile));
    Py_RETURN_NONE;
}

PyObject* on_exit_call(PyObject* self, PyObject* const*, Py_ssize_t) {
    Site& site = *reinterpret_cast<Site*>(self);
    HotState& hot = *scopeline_private_thread;
    Ticks end = 0;
    if (const PyThreadState* state = plain_state(hot)) {
        end = read_counter();
        Node* top = hot.current;
        if (SCOPELINE_LIKELY(top->id == site.name.id && top->owner == running_frame(state) &&
                             hot.try_exit(top, end)))
            Py_RETURN_NONE;
    } else if (is_off(hot)) {
        Py_RETURN_NONE;
    }
    return exit_slowly(site, end, 0, std::nullopt);
}

void destroy_site(PyObject* self) {
    Site& site = *reinterpret_cast<Site*>(self);
    Py_DECREF(site.bytes);
    Py_DECREF(site.text);
    free_instance(self);
}

}  // namespace

void create_site_type() {
    static PyMemberDef members[] = {
        {"__vectorcalloffset__", T_PYSSIZET, offsetof(Site, enter), READONLY, nullptr}, {}};
    site_type = make_type("scopeline._native.Site", sizeof(Site),
                          Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_IMMUTABLETYPE,
                          {slot(Py_tp_dealloc, destroy_site), slot(Py_tp_call, PyVectorcall_Call),
                           slot(Py_tp_members, members)});
    exit_name = checked(PyUnicode_InternFromString("__exit__")).release().ptr();
}

Site* make_site(PyObject* text, bool starts_recording, Device device) {
    nb::object bytes = checked(PyUnicode_AsEncodedString(text, "utf-8", "surrogatepass"));
    const std::string_view view(PyBytes_AS_STRING(bytes.ptr()),
                                size_t(PyBytes_GET_SIZE(bytes.ptr())));
    auto* site =
        reinterpret_cast<Site*>(checked(PyType_GenericAlloc(site_type, 0)).release().ptr());
    site->enter = starts_recording ? on_guard_entry : on_scope_entry;
    site->name = name_from(view, Language::python);
    site->bytes = bytes.release().ptr();
    site->text = Py_NewRef(text);
    site->starts_recording = starts_recording;
    site->device = device;
    return site;
}

// A built-in function, because the interpreter has a shortcut for calling those.
PyObject* make_exit(Site& site) {
    static PyMethodDef definition{"__exit__", as_c_function(on_exit_call), METH_FASTCALL, nullptr};
    return checked(PyCFunction_New(&definition, &site.base)).release().ptr();
}

PyObject* exit_unbound(Site& site) {
    if (is_off(*scopeline_private_thread)) Py_RETURN_NONE;
    return exit_slowly(site, 0, 0, Exit::Kind::paired);
}

void enter_as(Site& site, Owner owner) { enter_slowly(site, PythonThread::current(), owner); }

PyObject* exit_as(Site& site, Owner owner) {
    if (is_off(*scopeline_private_thread)) Py_RETURN_NONE;
    return exit_slowly(site, 0, owner, Exit::Kind::resumable);
}

}  // namespace scopeline::detail
