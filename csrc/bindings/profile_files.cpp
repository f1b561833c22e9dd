#include "bindings/profile_files.hpp"

#include <functional>

#include "bindings/profile_data.hpp"
#include "profile/merge.hpp"
#include "profile/writer.hpp"
#include "trace/reader.hpp"

namespace scopeline::detail {
namespace {

using namespace nb::literals;

// Work that needs no Python, for run_unlocked.
struct Job {
    std::function<void()> work;
    std::exception_ptr error{};

    void run() noexcept {
        try {
            work();
        } catch (...) {
            error = std::current_exception();
        }
    }
};

// Hand-written, with no destructor or handler in reach: before 3.14, a daemon thread that retakes
// the lock at shutdown is unwound by pthread_exit, which aborts inside nanobind's catch-all.
PyObject* run_unlocked(PyObject*, PyObject* argument) {
    if (!nb::isinstance<Job>(argument)) return PyErr_Format(PyExc_TypeError, "expected a Job");
    Job* job = nb::inst_ptr<Job>(argument);
    PyThreadState* state = PyEval_SaveThread();
    job->run();
    PyEval_RestoreThread(state);
    if (!job->error) Py_RETURN_NONE;
    try {
        std::rethrow_exception(job->error);
    } catch (const std::bad_alloc&) {
        return PyErr_NoMemory();
    } catch (const std::exception& error) {
        return PyErr_Format(PyExc_ValueError, "%s", error.what());
    }
}

// Reads files one after another, then merges them.
struct Reading {
    bool events;
    std::unique_ptr<TraceReader> file{};
    std::vector<Profile> profiles{};
    std::vector<std::string> warnings{};
    std::shared_ptr<Profile> merged{};

    void end() {
        profiles.push_back(std::move(*file).finish());
        file.reset();
    }

    void merge() {
        merged = std::make_shared<Profile>(merge_profiles(std::move(profiles)));
        merged->warnings.insert(merged->warnings.end(), warnings.begin(), warnings.end());
    }
};

struct Writing {
    explicit Writing(const ProfileData& source) : data(source), writer(*data.profile) {}

    ProfileData data;
    ProfileWriter writer;
    std::string_view chunk;
};

}  // namespace

nb::bytes file_bytes(const Profile& profile) {
    ProfileWriter writer(profile);
    std::string text;
    for (std::string_view chunk; !(chunk = writer.next()).empty();) text += chunk;
    return nb::bytes(text.data(), text.size());
}

Profile profile_in(const nb::bytes& file) {
    TraceReader reader("pickle", true);
    reader.append({file.c_str(), file.size()});
    return std::move(reader).finish();
}

void bind_profile_files(nb::module_& module) {
    static PyMethodDef definition{"run_unlocked", run_unlocked, METH_O, nullptr};
    module.attr("run_unlocked") = checked(PyCFunction_New(&definition, nullptr));
    nb::class_<Job>(module, "Job");
    const nb::keep_alive<0, 1> keeps_self;

    nb::class_<Reading>(module, "Reader")
        .def(
            "__init__", [](Reading* self, bool events) { new (self) Reading{events}; }, "events"_a)
        .def("begin",
             [](Reading& self, nb::str name) {
                 self.file = std::make_unique<TraceReader>(to_bytes(name), self.events);
             })
        .def(
            "feed",
            [](Reading& self, nb::bytes chunk) {
                self.file->append({chunk.c_str(), chunk.size()});
                return Job{[&self] { self.file->scan(); }};
            },
            keeps_self)
        .def(
            "end", [](Reading& self) { return Job{[&self] { self.end(); }}; }, keeps_self)
        .def("warn", [](Reading& self, nb::str text) { self.warnings.push_back(to_bytes(text)); })
        .def(
            "merge", [](Reading& self) { return Job{[&self] { self.merge(); }}; }, keeps_self)
        .def("result", [](Reading& self) { return ProfileData{self.merged}; });

    nb::class_<Writing>(module, "Writer")
        .def(nb::init<const ProfileData&>())
        .def(
            "advance",
            [](Writing& self) { return Job{[&self] { self.chunk = self.writer.next(); }}; },
            keeps_self)
        .def("chunk",
             [](Writing& self) { return nb::bytes(self.chunk.data(), self.chunk.size()); });
}

}  // namespace scopeline::detail
