#include "base/limits.hpp"
#include "bindings/python/hooks.hpp"
#include "bindings/results/profile_data.hpp"
#include "bindings/results/profile_files.hpp"
#include "bindings/samples/sampling.hpp"
#include "bindings/scopes/counts.hpp"
#include "bindings/scopes/factories.hpp"
#include "bindings/scopes/generator_call.hpp"
#include "bindings/scopes/guard.hpp"
#include "bindings/scopes/operator_calls.hpp"
#include "bindings/scopes/parents.hpp"
#include "bindings/scopes/phases.hpp"
#include "bindings/scopes/python_thread.hpp"
#include "bindings/scopes/sessions.hpp"
#include "bindings/scopes/streams.hpp"
#include "bindings/scopes/tags.hpp"
#include "bindings/torch/backward_hooks.hpp"
#include "bindings/torch/measuring.hpp"
#include "bindings/torch/modules.hpp"
#include "build_id.hpp"

namespace scopeline::detail {
namespace {

void link_runtime() {
    if (!with_profiler) return;
    const PrivateApi* api = scopeline_private_api(SCOPELINE_BUILD_ID);
    if (!api)
        throw nb::import_error(
            "another build of scopeline's runtime library is already loaded. Import scopeline "
            "first, or link your extensions against this package (scopeline config --libs).");
    if (api->is_enabled()) runtime = api;
}

void install_hooks(nb::object decorate, nb::object name_of, nb::object make_profile,
                   nb::object print_guard, nb::object given_stream, nb::object current_stream,
                   nb::object as_amount, nb::object as_label) {
    hooks = {decorate.release().ptr(),     name_of.release().ptr(),
             make_profile.release().ptr(), print_guard.release().ptr(),
             given_stream.release().ptr(), current_stream.release().ptr(),
             as_amount.release().ptr(),    as_label.release().ptr()};
}

void measure_guard_cost(nb::handle run_scopes) {
    PythonThread* thread = runtime ? PythonThread::current() : nullptr;
    if (!thread) return;
    runtime->measure_cost(Language::python,
                          [&](int count) { thread->run_on_scratch_recorder(run_scopes, count); });
}

}  // namespace
}  // namespace scopeline::detail

NB_MODULE(_native, module) {
    using namespace scopeline::detail;
    nb::set_leak_warnings(false);  // handles may be held by daemon threads
    link_runtime();
    loaded_modules = Py_NewRef(PyImport_GetModuleDict());
    module.attr("WITH_PROFILER") = with_profiler;
    module.attr("ENABLED") = runtime != nullptr;
    module.attr("MOST_EVENTS") = limits::events;
    module.attr("VERSION") = SCOPELINE_VERSION;

    module.attr("TASK_PARENT") = TaskParent::create_variable();
    bind_guard_type(module);
    bind_parents(module);
    bind_factories(module);
    bind_count(module);
    bind_tag(module);
    bind_generator_call(module);
    bind_operator_calls(module);
    bind_modules(module);
    bind_backward_hooks(module);
    bind_measuring(module);
    bind_profile_data(module);
    bind_profile_files(module);
    bind_sessions(module);
    bind_streams(module);
    bind_phases(module);
    bind_sampling(module);
    module.def("install_hooks", install_hooks);
    module.def("measure_guard_cost", measure_guard_cost);
}
