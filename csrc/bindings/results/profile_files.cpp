#include "bindings/results/profile_files.hpp"

#include <nanobind/stl/optional.h>

#include "bindings/python/gil.hpp"
#include "bindings/results/profile_data.hpp"
#include "format/reader/reader.hpp"
#include "format/writer/writer.hpp"
#include "os/atomic_file.hpp"
#include "profile/analysis/copies.hpp"
#include "profile/analysis/merge.hpp"
#include "profile/analysis/ranks.hpp"

namespace scopeline::detail {
namespace {

using namespace nb::literals;

// Whatever is wrong with a file comes out as a ValueError.
template <class Work>
auto run_unlocked(Work work) {
    try {
        return without_gil(work);
    } catch (const std::bad_alloc&) {
        throw;
    } catch (const std::exception& error) {
        raise_error(PyExc_ValueError, "%s", error.what());
    }
}

// Reads files one after another, then merges them.
struct Reading {
    bool events;
    SlowestSoFar slowest{};
    std::unique_ptr<TraceReader> file{};
    std::vector<Profile> profiles{};
    std::vector<std::string> warnings{};

    void end() {
        profiles.push_back(std::move(*file).finish());
        profiles.back().entries.shrink_to_fit();
        file.reset();
    }

    void take_over(Reading& other) {
        for (Profile& one : std::exchange(other.profiles, {})) profiles.push_back(std::move(one));
        warnings.insert(warnings.end(), other.warnings.begin(), other.warnings.end());
    }

    ProfileData merge(bool is_all) {
        auto merged = std::make_shared<Profile>(merge_profiles(std::move(profiles)));
        if (is_all) warn_of_orphans(*merged);
        merged->warnings.insert(merged->warnings.end(), warnings.begin(), warnings.end());
        return {merged};
    }
};

struct Writing {
    explicit Writing(const ProfileData& source) : data(source), writer(*data.profile) {}

    ProfileData data;
    ProfileWriter writer;
};

// By the keys of the file.
nb::object first_process_in(const nb::bytes& text) {
    const std::optional<Process> process = first_process({text.c_str(), text.size()});
    if (!process) return nb::none();
    nb::dict fields;
    for_each_field<Process>([&](const char* key, auto member) {
        if constexpr (std::is_same_v<decltype(member), std::string Process::*>)
            fields[key] = to_str(*process.*member);
        else
            fields[key] = *process.*member;
    });
    if (process->rank == none) fields["rank"] = nb::none();
    return fields;
}

template <class Step>
void run_file_step(Step step) {
    if (const int error = without_gil(step)) {
        errno = error;
        checked(PyErr_SetFromErrno(PyExc_OSError));
    }
}

}  // namespace

nb::bytes file_bytes(const Profile& profile) {
    ProfileWriter writer(profile);
    std::string text;
    for (std::string_view chunk; !(chunk = writer.next()).empty();) text += chunk;
    return nb::bytes(text.data(), text.size());
}

Profile profile_in(const nb::bytes& file) {
    TraceReader reader("pickle", true);
    reader.feed({file.c_str(), file.size()});
    return std::move(reader).finish();
}

void bind_profile_files(nb::module_& module) {
    nb::class_<Reading>(module, "Reader")
        .def(
            "__init__", [](Reading* self, bool events) { new (self) Reading{events}; }, "events"_a)
        .def(
            "begin",
            [](Reading& self, nb::str name, size_t helpers) {
                self.file = std::make_unique<TraceReader>(to_bytes(name), self.events,
                                                          &self.slowest, helpers);
            },
            "name"_a, "helpers"_a = 0)
        .def("feed",
             [](Reading& self, nb::bytes chunk) {
                 const std::string_view bytes(chunk.c_str(), chunk.size());
                 run_unlocked([&] { self.file->feed(bytes); });
             })
        .def("abandon", [](Reading& self) { run_unlocked([&] { self.file.reset(); }); })
        .def("drop_copies", [](Reading& self) { return drop_copies(self.profiles); })
        .def("take_over", &Reading::take_over)
        .def("end", [](Reading& self) { run_unlocked([&] { self.end(); }); })
        .def("add",
             [](Reading& self, const ProfileData& data) { self.profiles.push_back(*data.profile); })
        .def("warn", [](Reading& self, nb::str text) { self.warnings.push_back(to_bytes(text)); })
        .def(
            "merge",
            [](Reading& self, bool is_all) {
                return run_unlocked([&] { return self.merge(is_all); });
            },
            "is_all"_a = true);

    nb::class_<Writing>(module, "Writer")
        .def(nb::init<const ProfileData&>())
        .def("next_chunk", [](Writing& self) {
            const std::string_view chunk = run_unlocked([&] { return self.writer.next(); });
            return nb::bytes(chunk.data(), chunk.size());
        });

    nb::class_<AtomicFile>(module, "AtomicFile")
        .def(nb::init<>())
        .def("create",
             [](AtomicFile& self, nb::bytes path) {
                 run_file_step([&, name = path.c_str()] { return self.create(name); });
                 return self.descriptor();
             })
        .def("commit", [](AtomicFile& self) { run_file_step([&] { return self.commit(); }); })
        .def("discard", &AtomicFile::discard);
    module.def("first_process", first_process_in);
}

}  // namespace scopeline::detail
