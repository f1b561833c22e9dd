#include "bindings/generator_call.hpp"

#include "bindings/guard.hpp"
#include "bindings/python_thread.hpp"
#include "bindings/streams.hpp"

namespace scopeline::detail {
namespace {

class GeneratorCall {
  public:
    explicit GeneratorCall(nb::handle guard)
        : guard_(nb::borrow(guard)), site_(*as_guard(guard).site) {}

    void resume() {
        if (!runtime || (recording_number() == 0 && !site_.options.starts_recording)) return;
        PythonThread* thread = PythonThread::current();
        Target current;
        if (needs_stream() && !find_current_stream(current)) throw nb::python_error();
        if (!runtime->resume_call(suspended_, current))
            checked(enter_as(site_, owner()));
        else if (thread)
            thread->note_place();
    }

    void suspend() {
        if (recording_number() == 0) {
            suspended_ = {};
            return;
        }
        PythonThread* thread = PythonThread::current();
        runtime->suspend_call(suspended_, owner());
        if (thread) thread->note_place();
        release_finished_streams();
    }

    nb::object finish() {
        if (!suspended_.frames.empty() && recording_number() != 0) resume();
        return checked(exit_as(site_, owner()));
    }

  private:
    bool needs_stream() const {
        const auto& frames = suspended_.frames;
        return std::any_of(frames.begin(), frames.end(), [](const SuspendedFrame& saved) {
            return (saved.frame.marked || scopeline_private_thread->detours) &&
                   runtime->needs_stream(saved.target.device);
        });
    }

    Owner owner() const { return reinterpret_cast<Owner>(this) | token_bit; }

    nb::object guard_;
    Site& site_;
    SuspendedCall suspended_;
};

}  // namespace

void bind_generator_call(nb::module_& module) {
    nb::class_<GeneratorCall>(module, "GeneratorCall")
        .def(nb::init<nb::handle>())
        .def("resume", &GeneratorCall::resume)
        .def("suspend", &GeneratorCall::suspend)
        .def("finish", &GeneratorCall::finish);
}

}  // namespace scopeline::detail
