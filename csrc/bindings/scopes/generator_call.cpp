#include "bindings/scopes/generator_call.hpp"

#include "bindings/scopes/guard.hpp"
#include "bindings/scopes/python_thread.hpp"
#include "bindings/scopes/streams.hpp"

namespace scopeline::detail {
namespace {

bool needs_stream(const SuspendedCall& call) {
    return std::any_of(call.frames.begin(), call.frames.end(), [](const SuspendedFrame& saved) {
        return (saved.frame.has_gpu_scope || scopeline_private_thread->detours) &&
               runtime->needs_stream(saved.target.device);
    });
}

class GeneratorCall {
  public:
    explicit GeneratorCall(nb::handle guard)
        : guard_(nb::borrow(guard)), site_(*as_guard(guard).site) {}

    void resume() {
        if (!runtime || (!may_record() && !site_.options.starts_recording)) return;
        if (!resume_scopes(suspended_)) checked(enter_as(site_, owner_at(this)));
    }

    void suspend() { suspend_scopes(suspended_, owner_at(this)); }

    nb::object finish() {
        if (!suspended_.frames.empty() && recording_number() != 0) resume();
        return checked(exit_as(site_, owner_at(this)));
    }

  private:
    nb::object guard_;
    Site& site_;
    SuspendedCall suspended_;
};

}  // namespace

void suspend_scopes(SuspendedCall& call, Owner owner) {
    if (recording_number() == 0) {
        call = {};
        return;
    }
    PythonThread* thread = PythonThread::current();
    runtime->suspend_call(call, owner);
    if (thread) thread->note_place();
    release_finished_streams();
}

bool resume_scopes(SuspendedCall& call) {
    PythonThread* thread = PythonThread::current();
    Target current;
    if (needs_stream(call) && !find_current_stream(current)) throw nb::python_error();
    if (!runtime->resume_call(call, current)) return false;
    if (thread) thread->note_place();
    return true;
}

void bind_generator_call(nb::module_& module) {
    nb::class_<GeneratorCall>(module, "GeneratorCall")
        .def(nb::init<nb::handle>())
        .def("resume", &GeneratorCall::resume)
        .def("suspend", &GeneratorCall::suspend)
        .def("finish", &GeneratorCall::finish);
}

}  // namespace scopeline::detail
