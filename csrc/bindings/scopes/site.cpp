#include "bindings/scopes/site.hpp"

#include <structmember.h>

#include "bindings/scopes/python_thread.hpp"
#include "bindings/scopes/sessions.hpp"
#include "bindings/scopes/streams.hpp"

namespace scopeline::detail {
namespace {

PyTypeObject* site_type;
PyObject* exit_name;

bool is_off(const HotState& hot) {
    return !with_profiler || (hot.gate == Gate::stale && !may_record());
}

// The thread's state, if it is up to date and outside any event loop.
const PyThreadState* plain_state(const HotState& hot) {
    if (!with_profiler || SCOPELINE_UNLIKELY(!hot.is_fast())) return nullptr;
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

bool is_gpu_phase(const Site& site) { return site.options.is_phase && phases_are_on_gpu; }

[[gnu::noinline]] bool enter_through_runtime(Site& site, Owner owner) {
    const SiteOptions& options = site.options;
    Target target{options.device};
    if (options.stream) {
        target = {options.device, Target::Source::given, options.choice,
                  keep_alive(options.stream)};
    } else if (is_gpu_phase(site)) {
        if (!find_current_stream(target)) return false;
        target.is_phase = true;
    } else if (options.device == Device::cuda || scopeline_private_thread->detours) {
        if (runtime->needs_stream(options.device) && !find_current_stream(target)) return false;
    }
    target.parent = options.parent;
    runtime->enter_scope(site.name, owner, std::move(target), options.starts_recording);
    return true;
}

// `owner` is 0 for the running frame. False if an interrupt came first.
[[gnu::noinline, gnu::hot]] bool enter_slowly(Site& site, Owner owner) {
    PythonThread* thread = PythonThread::current();
    if (!owner) owner = running_frame_of(thread);
    HotState& hot = *scopeline_private_thread;
    const bool plain = hot.gate == Gate::fast && !hot.detours &&
                       site.options.device != Device::cuda && !is_gpu_phase(site) &&
                       (!site.options.starts_recording || hot.is_covered());
    const std::optional<Parent>& parent = site.options.parent;
    const bool is_entered =
        plain && (parent ? hot.try_enter_under(*parent, site.name.id, owner, read_counter)
                         : hot.try_enter(site.name.id, owner, read_counter));
    if (!is_entered && !enter_through_runtime(site, owner)) return false;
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

[[gnu::noinline]] PyObject* enter_guard_slowly(Site& site, Owner owner = 0) {
    return !runtime || enter_slowly(site, owner) ? current_handle() : nullptr;
}

PyObject* on_gpu_entry(PyObject* self, PyObject* const*, size_t, PyObject*) {
    Site& site = entered(self);
    if (site.options.starts_recording) return enter_guard_slowly(site);
    return is_off(*scopeline_private_thread) ? Py_NewRef(Py_None) : enter_scope_slowly(site);
}

PyObject* on_linked_entry(PyObject* self, PyObject* const*, size_t, PyObject*) {
    Site& site = entered(self);
    HotState& hot = *scopeline_private_thread;
    const PyThreadState* state = plain_state(hot);
    if (state &&
        hot.try_enter_under(*site.options.parent, site.name.id, running_frame(state), read_counter))
        Py_RETURN_NONE;
    return is_off(hot) ? Py_NewRef(Py_None) : enter_scope_slowly(site);
}

PyObject* on_guard_entry(PyObject* self, PyObject* const*, size_t, PyObject*) {
    Site& site = entered(self);
    HotState& hot = *scopeline_private_thread;
    const PyThreadState* state = plain_state(hot);
    if (state && SCOPELINE_LIKELY(hot.is_covered()) &&
        hot.try_enter(site.name.id, running_frame(state), read_counter))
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

enum class Way { bound, unbound, generator_call };

Exit describe_exit(const Site& site, Owner owner, Way way) {
    if (way == Way::generator_call) return {site.name.id, owner, Exit::Kind::resumable};
    Exit exit{site.name.id, owner, way == Way::bound ? kind_of_exit() : Exit::Kind::paired};
    // A `with` statement leaves from the frame that entered, which says more than the name does.
    exit.is_only_call =
        site.open_calls == 0 && (way == Way::unbound || exit.kind == Exit::Kind::by_hand);
    exit.open_calls = site.open_calls + 1;
#ifdef Py_GIL_DISABLED
    exit.guard_is_this_threads = site.creator == PyThread_get_thread_ident();
#endif
    return exit;
}

// `end` is 0 if the clock has not been read, and `owner` is 0 for the running frame.
[[gnu::noinline, gnu::hot]] PyObject* exit_slowly(Site& site, Ticks end, Owner owner, Way way) {
    const Gate gate = scopeline_private_thread->gate;
    if (!end) end = gate == Gate::fast ? read_counter() : runtime->now();
    PythonThread* thread = PythonThread::current();
    // In an idle worker, while a process that is not its parent records.
    if (scopeline_private_thread->gate == Gate::stale && recording_number() == 0) Py_RETURN_NONE;
    if (!owner) owner = running_frame_of(thread);

    HotState& hot = *scopeline_private_thread;
    Node* top = hot.current;
    SessionRef ended;
    const bool on_top = hot.gate != Gate::stale && top->id == site.name.id &&
                        (top->owner & ~slow_exit_bit) == owner;
    if (!on_top ||
        !(top->owner == owner ? hot.try_exit(top, end) : hot.try_exit_linked(top, owner, end)))
        ended = runtime->exit_scope(on_top ? Exit{site.name.id, owner, Exit::Kind::paired}
                                           : describe_exit(site, owner, way),
                                    end);
    if (thread) thread->note_place();
    release_finished_streams();
    if (ended) return finish_guard(std::move(ended));
    Py_RETURN_NONE;
}

PyObject* on_exit_call(PyObject* self, PyObject* const*, Py_ssize_t) {
    Site& site = *reinterpret_cast<Site*>(self);
    HotState& hot = *scopeline_private_thread;
    site.open_calls -= 1;
    Ticks end = 0;
    if (const PyThreadState* state = plain_state(hot)) {
        end = read_counter();
        Node* top = hot.current;
        if (SCOPELINE_LIKELY(top->id == site.name.id && top->owner.own() == running_frame(state) &&
                             hot.try_exit(top, end)))
            Py_RETURN_NONE;
    } else if (is_off(hot)) {
        Py_RETURN_NONE;
    }
    return exit_slowly(site, end, 0, Way::bound);
}

void destroy_site(PyObject* self) {
    Site& site = *reinterpret_cast<Site*>(self);
    Py_DECREF(site.bytes);
    Py_DECREF(site.text);
    Py_XDECREF(site.options.stream);
    Py_XDECREF(site.options.category);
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
    exit_name = interned("__exit__");
}

Site* make_site(PyObject* text, const SiteOptions& options) {
    nb::object bytes = checked(PyUnicode_AsEncodedString(text, "utf-8", "surrogatepass"));
    const std::string_view view(PyBytes_AS_STRING(bytes.ptr()),
                                size_t(PyBytes_GET_SIZE(bytes.ptr())));
    auto* site =
        reinterpret_cast<Site*>(checked(PyType_GenericAlloc(site_type, 0)).release().ptr());
    site->enter = options.device == Device::cuda || options.is_phase ? on_gpu_entry
                  : options.parent                                   ? on_linked_entry
                  : options.starts_recording                         ? on_guard_entry
                                                                     : on_scope_entry;
    site->name = name_from(view, options.is_automatic ? Language::automatic : Language::python,
                           options.category ? PyBytes_AS_STRING(options.category) : "");
    site->bytes = bytes.release().ptr();
    site->text = Py_NewRef(text);
    site->options = options;
    site->creator = PyThread_get_thread_ident();
    Py_XINCREF(options.stream);
    Py_XINCREF(options.category);
    return site;
}

// A built-in function, because the interpreter has a shortcut for calling those.
PyObject* make_exit(Site& site) {
    static PyMethodDef definition{"__exit__", as_c_function(on_exit_call), METH_FASTCALL, nullptr};
    PyObject* function = checked(PyCFunction_New(&definition, &site.base)).release().ptr();
    // Its usual way in refuses at the recursion limit, which would leave the scope open.
    reinterpret_cast<PyCFunctionObject*>(function)->vectorcall =
        [](PyObject* self, PyObject* const*, size_t, PyObject*) {
            return on_exit_call(PyCFunction_GET_SELF(self), nullptr, 0);
        };
    return function;
}

PyObject* enter_unbound(Site& site) {
    site.open_calls += 1;
    if (site.options.starts_recording) return enter_guard_slowly(site, exit_stack_owner);
    return is_off(*scopeline_private_thread) ? Py_NewRef(Py_None)
                                             : enter_as(site, exit_stack_owner);
}

PyObject* exit_unbound(Site& site) {
    site.open_calls -= 1;
    if (is_off(*scopeline_private_thread)) Py_RETURN_NONE;
    return exit_slowly(site, 0, exit_stack_owner, Way::unbound);
}

[[gnu::hot]] bool try_enter_as(uint64_t id, Owner owner) {
    HotState& hot = *scopeline_private_thread;
    return plain_state(hot) && hot.try_enter(id, owner, read_counter);
}

[[gnu::hot]] bool try_exit_as(uint64_t id, Owner owner) {
    HotState& hot = *scopeline_private_thread;
    if (!plain_state(hot)) return false;
    const Ticks end = read_counter();
    Node* top = hot.current;
    if (top->id != id || top->owner.own() != owner) return false;
    if (!hot.try_exit(top, end)) runtime->exit_scope({id, owner, Exit::Kind::paired}, end);
    return true;
}

[[gnu::hot]] PyObject* enter_as(Site& site, Owner owner) {
    return enter_slowly(site, owner) ? Py_NewRef(Py_None) : nullptr;
}

[[gnu::hot]] PyObject* exit_as(Site& site, Owner owner, Ticks end) {
    if (is_off(*scopeline_private_thread)) Py_RETURN_NONE;
    return exit_slowly(site, end, owner, Way::generator_call);
}

[[gnu::hot]] Interest current_interest() {
    if (is_off(*scopeline_private_thread)) return Interest::off;
    PythonThread::current();
    return scopeline_private_thread->describes ? Interest::described : Interest::timed;
}

}  // namespace scopeline::detail
