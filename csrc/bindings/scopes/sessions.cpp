#include "bindings/scopes/sessions.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include <atomic>

#include "bindings/python/cpython.hpp"
#include "bindings/python/gil.hpp"
#include "bindings/python/hooks.hpp"
#include "bindings/results/profile_data.hpp"
#include "bindings/scopes/streams.hpp"
#include "os/fork.hpp"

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
    profile.disabled = !runtime;
    profile.warnings.emplace_back(
        runtime ? "Nothing was recorded, as too many guards were open at once, or memory ran out."
        : with_profiler ? "Nothing was recorded, because SCOPELINE=0 is set."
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

void wait_without_gil(const std::function<void()>& action) { without_gil(action); }

// The session is null if nothing can record.
ProfileData read_session(Session* session, Read how, ChildFiles* children = nullptr) {
    if (!session) return disabled_profile();
    ProfileData data{runtime->read_profiler(*session, how, children, wait_without_gil)};
    if (how == Read::stop) forget_handle(), release_finished_streams();
    return data;
}

Options options_from(nb::dict given) {
    Options options{nb::cast<size_t>(given["events"])};
    for (const auto& [name, field] : option_switches) options.*field = nb::cast<bool>(given[name]);
    auto& [skip, record, every] = options.schedule;
    std::tie(skip, record, every) =
        nb::cast<std::tuple<uint64_t, uint64_t, uint64_t>>(given["schedule"]);
    return options;
}

using Folder = std::tuple<nb::bytes, double, bool>;  // as OutputOptions

// An interrupt can come between the start of a session and the Profiler's keeping it.
struct OwnedSession {
    SessionRef session;
    std::atomic<bool> stopped{false};

    OwnedSession(nb::dict options, const std::optional<Folder>& folder) {
        std::optional<OutputOptions> output;
        if (folder)
            output = {std::get<0>(*folder).c_str(), std::get<1>(*folder), std::get<2>(*folder)};
        try {
            if (runtime)
                session = runtime->start_profiler(options_from(options),
                                                  output ? &*output : nullptr, wait_without_gil);
        } catch (const std::system_error& error) {
            errno = error.code().value();
            checked(PyErr_SetFromErrno(PyExc_OSError));
        }
    }

    ~OwnedSession() {
        const QuietSection quiet;
        if (!stopped) error_boundary([&] { read<Read::stop>(std::nullopt); });
    }

    // `into` gets the paths of the children's files, and the prointo of those that have none.
    template <Read how>
    ProfileData read(std::optional<nb::list> into) {
        if (how == Read::stop) stopped = true;
        ChildFiles children;
        ProfileData own = read_session(session.get(), how, into ? &children : nullptr);
        for (const std::string& path : children.paths)
            into->append(checked(PyUnicode_DecodeFSDefault(path.c_str())));
        for (Profile& profile : children.unsaved)
            into->append(ProfileData{std::make_shared<Profile>(std::move(profile))});
        return own;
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
    SessionRef session;
    ProfileRef latest;
    nb::object profile;

    nb::object get() {
        const ProfileData data = read_session(session.get(), Read::snapshot);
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
    if (cached.number == covering_session()) return Py_NewRef(cached.handle);
    const QuietSection quiet;
    try {
        const SessionRef session = runtime ? runtime->open_session(covering_session()) : nullptr;
        PyObject* handle = nb::cast(Handle{session, {}, {}}).release().ptr();
        cached.number = covering_session();
        Py_XSETREF(cached.handle, handle);
        return Py_NewRef(handle);
    } catch (const std::exception&) {
        Py_RETURN_NONE;
    }
}

PyObject* finish_guard(SessionRef session) {
    PyObject* data =
        translating_errors([&] { return nb::cast(read_session(session.get(), Read::stop)); });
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
    on_fork(nullptr, nullptr, [] {
        for (CachedHandle& cached : cached_handles) new (&cached.mutex) nb::ft_mutex();
    });
#endif
    nb::class_<OwnedSession>(module, "Session")
        .def(nb::init<nb::dict, const std::optional<Folder>&>(), "options"_a, "folder"_a.none())
        .def(
            "step",
            [](OwnedSession& self, std::optional<uint64_t> samples) {
                if (self.session) runtime->step_profiler(*self.session, samples, wait_without_gil);
            },
            "samples"_a.none())
        .def("snapshot", &OwnedSession::read<Read::snapshot>, "children"_a = nb::none())
        .def("statistics",
             [](OwnedSession& self) {
                 if (!self.session) return disabled_profile();
                 return ProfileData{runtime->snapshot_session(*self.session, 0)};
             })
        .def("reset", &OwnedSession::read<Read::reset>, "children"_a = nb::none())
        .def("stop", &OwnedSession::read<Read::stop>, "children"_a = nb::none())
        .def("forget_earlier_children", [](OwnedSession& self) {
            without_gil([&] { runtime->forget_earlier_children(*self.session); });
        });

    module.def("has_session_with", [](const std::string& option) {
        for (const auto& [name, field] : option_switches)
            if (option == name) return runtime && runtime->has_session_with(field);
        throw nb::value_error("no such option");
    });
    module.def("empty_profile", [] { return ProfileData{std::make_shared<Profile>()}; });
    module.def("open_tickets", [] { return runtime ? runtime->open_tickets() : ""; });
    module.def("join_recordings", [](const std::string& tickets) {
        if (runtime) runtime->join_recordings(tickets);
    });
    module.def("flush_folder", [](nb::bytes path) {
        if (runtime) without_gil([folder = path.c_str()] { runtime->flush_folder(folder); });
    });
    constexpr std::pair<const char*, ProcessEvent> events[] = {
        {"note_spawned_child", ProcessEvent::spawned_child},
        {"note_changed_signal_handler", ProcessEvent::changed_signal_handler},
        {"note_fatal_handler", ProcessEvent::set_fatal_handler},
        {"note_about_to_leave", ProcessEvent::about_to_leave},
        {"note_failed_to_leave", ProcessEvent::failed_to_leave},
        {"note_ending_as_worker", ProcessEvent::ending_as_worker},
        {"note_ending", ProcessEvent::ending},
    };
    for (const auto& [name, event] : events)
        module.def(name, [event = event] {
            if (runtime) runtime->notify(event);
        });
    module.def("method_with_clean_up", method_with_clean_up);

    nb::class_<Handle>(module, "Handle", "What perf_guard yields.")
        .def_prop_ro("profile", &Handle::get, nb::lock_self(),
                     "A snapshot until the outermost guard ends, and then the final profile.");
}

}  // namespace scopeline::detail
