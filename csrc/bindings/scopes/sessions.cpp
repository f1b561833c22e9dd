#include "bindings/scopes/sessions.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <pthread.h>

#include <atomic>

#include "bindings/python/cpython.hpp"
#include "bindings/python/gil.hpp"
#include "bindings/python/hooks.hpp"
#include "bindings/results/profile_data.hpp"
#include "bindings/scopes/streams.hpp"

namespace scopeline::detail {
namespace {

using namespace nb::literals;

CachedHandle& own_cached_handle() {
    static std::atomic<size_t> threads{0};
    thread_local const size_t place = threads++ % std::size(cached_handles);
    return cached_handles[place];
}

ProfileData disabled_profile() {
    Profile profile;
    profile.disabled = true;
    profile.warnings.emplace_back(
        with_profiler ? "Nothing was recorded, because SCOPELINE=0 is set."
                      : "Nothing was recorded, because this build has WITH_PROFILER=OFF.");
    return {std::make_shared<Profile>(std::move(profile))};
}

// The cached handle would keep the ended recording's profile in memory.
void forget_handle() {
    for (CachedHandle& cached : cached_handles) {
        const nb::ft_lock_guard lock(cached.mutex);
        cached.number = UINT64_MAX;
        Py_CLEAR(cached.handle);
    }
}

// With other threads busy, getting the GIL back takes milliseconds.
bool may_wait(const Session& session) { return runtime->gpu_is_busy() || session.options.output; }

ProfileData finish(Session& session) {
    forget_handle();
    const auto collect = [&] { return runtime->finish_session(session); };

    ProfileData data{may_wait(session) ? without_gil(collect) : collect()};
    release_finished_streams();
    return data;
}

using Steps = std::tuple<uint64_t, uint64_t, uint64_t>;  // skip, record, every
using Folder = std::tuple<nb::bytes, double, bool>;      // as OutputOptions

SessionRef start(SessionOptions options, const Steps& schedule,
                 const std::optional<Folder>& folder) {
    if (!runtime) return nullptr;
    options.schedule = {std::get<0>(schedule), std::get<1>(schedule), std::get<2>(schedule)};
    if (!folder) return runtime->start_session(options);
    const auto& [path, interval, has_own_file] = *folder;
    const OutputOptions output{path.c_str(), interval, has_own_file};
    const SessionRef session = runtime->start_with_output(options, output);
    if (!session) checked(PyErr_SetFromErrno(PyExc_OSError));
    without_gil([&] { runtime->begin_output(session); });
    return session;
}

// Its session is null if nothing can record.
struct SessionBox {
    SessionRef session;

    // Copying a large buffer of events would hold up every other thread.
    template <class Action>
    auto copying(Action action) const {
        return session->options.events > SessionOptions().events ? without_gil(action) : action();
    }

    ProfileData snapshot() const {
        if (!session) return disabled_profile();
        return {copying([&] { return runtime->snapshot_session(*session); })};
    }

    // Children may have to be waited for.
    template <class Action>
    void command(Action action) const {
        if (session) session->options.output ? without_gil(action) : action();
    }

    // The paths of their files, and the profiles of those that have none.
    nb::tuple children(bool before_latest_reset) const {
        ChildFiles files;
        command([&] { files = runtime->children_of(*session, before_latest_reset); });
        nb::list unsaved;
        for (Profile& profile : files.unsaved)
            unsaved.append(ProfileData{std::make_shared<Profile>(std::move(profile))});
        return nb::make_tuple(list_of(files.paths,
                                      [](const std::string& path) {
                                          return checked(PyUnicode_DecodeFSDefault(path.c_str()));
                                      }),
                              unsaved);
    }

    ProfileData reset() const {
        if (!session) return disabled_profile();
        const auto end = [&] { return runtime->reset_session(*session); };
        return {may_wait(*session) ? without_gil(end) : copying(end)};
    }

    ProfileData stop() const {
        if (!session) return disabled_profile();
        copying([&] { runtime->stop_session(*session); });
        return finish(*session);
    }
};

// An interrupt can come between the start of a session and the Profiler's keeping it.
struct OwnedSession : SessionBox {
    std::atomic<bool> stopped{false};

    explicit OwnedSession(SessionRef started) : SessionBox{std::move(started)} {}
    ~OwnedSession() {
        const QuietSection quiet;
        if (!stopped) error_boundary([&] { stop(); });
    }

    ProfileData stop() {
        stopped = true;
        return SessionBox::stop();
    }
};

// Python code can be interrupted before its first line, so it cannot guard itself.
PyObject* call_with_clean_up(PyObject* pair, PyObject* arguments) {
    PyObject* result = call_python_with(PyTuple_GET_ITEM(pair, 0), arguments, nullptr);
    if (result || PyTuple_GET_SIZE(arguments) == 0) return result;
    const nb::error_scope pending;
    Py_XDECREF(call_python(PyTuple_GET_ITEM(pair, 1), PyTuple_GET_ITEM(arguments, 0)));
    return nullptr;
}

// A method that calls `clean_up(self)` if `method` raises.
nb::object method_with_clean_up(nb::handle method, nb::handle clean_up) {
    static PyMethodDef definition{"method", call_with_clean_up, METH_VARARGS, nullptr};
    const nb::object function =
        checked(PyCFunction_New(&definition, nb::make_tuple(method, clean_up).ptr()));
    return checked(PyInstanceMethod_New(function.ptr()));
}

struct Handle {
    SessionBox box;
    ProfileRef latest;
    nb::object profile;

    nb::object get() {
        const ProfileData data = box.snapshot();
        if (data.profile == latest) return profile;  // final
        profile = checked(call_python(hooks.make_profile, nb::cast(ProfileData(data)).ptr()));
        latest = data.profile;
        return profile;
    }
};

}  // namespace

PyObject* renew_handle() {
    CachedHandle& cached = own_cached_handle();
    const nb::ft_lock_guard lock(cached.mutex);
    if (cached.number == recording_number()) return Py_NewRef(cached.handle);
    const QuietSection quiet;
    try {
        const SessionRef session = runtime ? runtime->oldest_session() : nullptr;
        PyObject* handle = nb::cast(Handle{{session}, {}, {}}).release().ptr();
        cached.number = session ? session->number : 0;
        Py_XSETREF(cached.handle, handle);
        return Py_NewRef(handle);
    } catch (const std::exception&) {
        Py_RETURN_NONE;
    }
}

PyObject* finish_guard(SessionRef session) {
    PyObject* data = translating_errors([&] { return nb::cast(finish(*session)); });
    PyObject* result = data ? call_python(hooks.print_guard, data) : nullptr;
    Py_XDECREF(data);
    // Lack of memory or of stack must not replace the program's own exception.
    if (result || !PyErr_ExceptionMatches(PyExc_Exception)) return result;
    PyErr_Clear();
    Py_RETURN_NONE;
}

void bind_sessions(nb::module_& module) {
#ifdef Py_GIL_DISABLED
    // A thread that held one of these locks is gone in the child.
    pthread_atfork(nullptr, nullptr, [] {
        for (CachedHandle& cached : cached_handles) new (&cached.mutex) nb::ft_mutex();
    });
#endif
    nb::class_<OwnedSession>(module, "Session")
        .def(
            "__init__",
            [](OwnedSession* self, size_t events, bool gpu, bool nvtx, bool shapes, bool memory,
               const Steps& schedule, const std::optional<Folder>& folder) {
                new (self)
                    OwnedSession(start({events, gpu, nvtx, shapes, memory}, schedule, folder));
            },
            "events"_a, "gpu"_a, "nvtx"_a, "shapes"_a, "memory"_a, "schedule"_a, "folder"_a.none())
        .def("reset", &OwnedSession::reset)
        .def("flush_children",
             [](OwnedSession& self) {
                 self.command([&] { runtime->flush_children(*self.session); });
             })
        .def(
            "step",
            [](OwnedSession& self, std::optional<uint64_t> samples) {
                if (self.session && runtime->end_step(*self.session, samples))
                    without_gil([&] { runtime->follow_schedule(*self.session); });
            },
            "samples"_a.none())
        .def("children", &OwnedSession::children, "before_latest_reset"_a)
        .def("forget_earlier_children",
             [](OwnedSession& self) {
                 self.command([&] { runtime->forget_earlier_children(*self.session); });
             })
        .def("snapshot", &OwnedSession::snapshot)
        .def("stop", &OwnedSession::stop);

    module.def("empty_profile", [] { return ProfileData{std::make_shared<Profile>()}; });
    module.def("open_tickets", [] { return runtime ? runtime->open_tickets() : ""; });
    module.def("join_recordings", [](const std::string& tickets) {
        if (runtime) runtime->join_recordings(tickets);
    });
    module.def("finish_outputs", [](bool only_inherited) {
        if (runtime) runtime->finish_outputs(only_inherited);
    });

    module.def("set_outputs_leaving", [](bool leaving) {
        if (runtime) runtime->set_outputs_leaving(leaving);
    });
    module.def("delay_signals_again", [] {
        if (runtime) runtime->delay_signals_again();
    });
    module.def("count_spawned_child", [] {
        if (runtime) runtime->count_spawned_child();
    });
    module.def("method_with_clean_up", method_with_clean_up);

    nb::class_<Handle>(module, "Handle", "What perf_guard yields.")
        .def_prop_ro("profile", &Handle::get, nb::lock_self(),
                     "A snapshot until the recording ends, and then the final profile.");
}

}  // namespace scopeline::detail
