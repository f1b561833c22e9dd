#include "bindings/site.hpp"

#include <structmember.h>

#include "bindings/python_thread.hpp"
#include "bindings/sessions.hpp"
#include "bindings/streams.hpp"

namespace scopeline::detail {
namespace {

// Not a built-in function: those refuse to run at the recursion limit, and would leave the scope
// open.
struct BoundExit {
    PyObject base;
    vectorcallfunc exit;
    Site* site;
};

PyTypeObject *site_type, *exit_type;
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

Site& entered(PyObject* self) {
    Site& site = *reinterpret_cast<Site*>(self);
    site.open_calls += 1;
    return site;
}

Owner running_frame_of(const PythonThread* thread) {
    return running_frame(thread ? thread->state() : PyThreadState_Get());
}

[[gnu::noinline]] bool enter_through_runtime(Site& site, Owner owner) {
    const SiteOptions& options = site.options;
    Target target{options.device};
    if (options.stream) {
        target = {options.device, Target::Source::given, options.choice,
                  keep_alive(options.stream)};
    } else if (options.device == Device::cuda || scopeline_private_thread->detours) {
        if (runtime->needs_stream(options.device) && !find_current_stream(target)) return false;
    }
    (options.starts_recording ? runtime->enter_guard : runtime->enter_scope)(site.name, owner,
                                                                             std::move(target));
    return true;
}

// `owner` is 0 for the running frame. False if an interrupt came first.
[[gnu::noinline]] bool enter_slowly(Site& site, Owner owner) {
    PythonThread* thread = PythonThread::current();
    if (!owner) owner = running_frame_of(thread);
    HotState& hot = *scopeline_private_thread;
    const bool plain =
        hot.gate == Gate::fast && !hot.detours && site.options.device != Device::cuda;
    if (!(plain && hot.try_enter(site.name.id, owner, read_counter)) &&
        !enter_through_runtime(site, owner))
        return false;
    if (thread) thread->note_place();
    return true;
}

[[gnu::noinline]] PyObject* enter_scope_slowly(Site& site) {
    return enter_slowly(site, 0) ? Py_NewRef(Py_None) : nullptr;
}

PyObject* on_scope_entry(PyObject* self, PyObject* const*, size_t, PyObject*) {
    Site& site = entered(self);
    HotState& hot = *scopeline_private_thread;
    if (const PyThreadState* state = plain_state(hot)) {
        if (hot.try_enter(site.name.id, running_frame(state), read_counter)) Py_RETURN_NONE;
    } else if (is_off(hot)) {
        Py_RETURN_NONE;
    }
    return enter_scope_slowly(site);
}

[[gnu::noinline]] PyObject* enter_guard_slowly(Site& site) {
    return !runtime || enter_slowly(site, 0) ? current_handle() : nullptr;
}

PyObject* on_gpu_entry(PyObject* self, PyObject* const*, size_t, PyObject*) {
    Site& site = entered(self);
    if (site.options.starts_recording) return enter_guard_slowly(site);
    return is_off(*scopeline_private_thread) ? Py_NewRef(Py_None) : enter_scope_slowly(site);
}

PyObject* on_guard_entry(PyObject* self, PyObject* const*, size_t, PyObject*) {
    Site& site = entered(self);
    HotState& hot = *scopeline_private_thread;
    const PyThreadState* state = plain_state(hot);
    if (state && hot.try_enter(site.name.id, running_frame(state), read_counter))
        return current_handle();
    return enter_guard_slowly(site);
}

// As @contextmanager does: the generator is then a plain block, and has no consumer.
bool is_driven_by_an_exit(PyFrameObject* frame) {
    PyFrameObject* caller = PyFrame_GetBack(frame);
    if (!caller) return false;
    PyCodeObject* code = PyFrame_GetCode(caller);
    const bool driven = PyUnicode_CompareWithASCIIString(code->co_name, "__exit__") == 0 ||
                        PyUnicode_CompareWithASCIIString(code->co_name, "__aexit__") == 0;
    Py_DECREF(code);
    Py_DECREF(caller);
    return driven;
}

// Code that never names __exit__ can only have come here through a `with` statement.
Exit::Kind kind_of_exit() {
    const QuietSection quiet;
    PyFrameObject* frame = PyEval_GetFrame();
    if (!frame) return Exit::Kind::paired;
    PyCodeObject* code = PyFrame_GetCode(frame);
    const bool by_hand = PySequence_Contains(code->co_names, exit_name) == 1;
    const int flags = code->co_flags;
    Py_DECREF(code);
    if (by_hand) return Exit::Kind::by_hand;
    if (flags & CO_COROUTINE) return Exit::Kind::resumable;
    if (!(flags & (CO_GENERATOR | CO_ASYNC_GENERATOR))) return Exit::Kind::paired;
    return is_driven_by_an_exit(frame) ? Exit::Kind::resumable : Exit::Kind::consumed;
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
    SessionRef ended;
    const bool on_top = hot.gate != Gate::stale && top->id == site.name.id &&
                        (top->owner & ~slow_exit_bit) == owner;
    if (!on_top || top->owner != owner || !hot.try_exit(top, end))
        ended = runtime->exit_scope({site.name.id, owner,
                                     kind     ? *kind
                                     : on_top ? Exit::Kind::paired
                                              : kind_of_exit(),
                                     by_frame && site.open_calls == 0},
                                    end);
    if (thread) thread->note_place();
    release_finished_streams();
    if (ended) return finish_guard(std::move(ended));
    Py_RETURN_NONE;
}

PyObject* on_exit_call(PyObject* self, PyObject* const*, size_t, PyObject*) {
    Site& site = *reinterpret_cast<BoundExit*>(self)->site;
    HotState& hot = *scopeline_private_thread;
    site.open_calls -= 1;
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
    Py_XDECREF(site.options.stream);
    free_instance(self);
}

void destroy_exit(PyObject* self) {
    Py_DECREF(reinterpret_cast<BoundExit*>(self)->site);
    free_instance(self);
}

PyTypeObject* make_callable_type(const char* name, size_t size, destructor destroy) {
    static_assert(offsetof(Site, enter) == offsetof(BoundExit, exit));
    static PyMemberDef members[] = {
        {"__vectorcalloffset__", T_PYSSIZET, offsetof(Site, enter), READONLY, nullptr}, {}};
    return make_type(name, size, Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_IMMUTABLETYPE,
                     {slot(Py_tp_dealloc, destroy), slot(Py_tp_call, PyVectorcall_Call),
                      slot(Py_tp_members, members)});
}

}  // namespace

void create_site_type() {
    site_type = make_callable_type("scopeline._native.Site", sizeof(Site), destroy_site);
    exit_type = make_callable_type("scopeline._native.Exit", sizeof(BoundExit), destroy_exit);
    exit_name = checked(PyUnicode_InternFromString("__exit__")).release().ptr();
}

Site* make_site(PyObject* text, const SiteOptions& options) {
    nb::object bytes = checked(PyUnicode_AsEncodedString(text, "utf-8", "surrogatepass"));
    const std::string_view view(PyBytes_AS_STRING(bytes.ptr()),
                                size_t(PyBytes_GET_SIZE(bytes.ptr())));
    auto* site =
        reinterpret_cast<Site*>(checked(PyType_GenericAlloc(site_type, 0)).release().ptr());
    site->enter = options.device == Device::cuda ? on_gpu_entry
                  : options.starts_recording     ? on_guard_entry
                                                 : on_scope_entry;
    site->name = name_from(view, Language::python);
    site->bytes = bytes.release().ptr();
    site->text = Py_NewRef(text);
    site->options = options;
    Py_XINCREF(options.stream);
    return site;
}

PyObject* make_exit(Site& site) {
    auto* bound =
        reinterpret_cast<BoundExit*>(checked(PyType_GenericAlloc(exit_type, 0)).release().ptr());
    bound->exit = on_exit_call;
    bound->site = &site;
    Py_INCREF(&site.base);
    return &bound->base;
}

PyObject* exit_unbound(Site& site) {
    site.open_calls -= 1;
    if (is_off(*scopeline_private_thread)) Py_RETURN_NONE;
    return exit_slowly(site, 0, 0, Exit::Kind::paired);
}

PyObject* enter_as(Site& site, Owner owner) {
    return enter_slowly(site, owner) ? Py_NewRef(Py_None) : nullptr;
}

PyObject* exit_as(Site& site, Owner owner) {
    if (is_off(*scopeline_private_thread)) Py_RETURN_NONE;
    return exit_slowly(site, 0, owner, Exit::Kind::resumable);
}

}  // namespace scopeline::detail
