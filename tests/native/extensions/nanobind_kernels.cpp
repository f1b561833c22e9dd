#include <nanobind/nanobind.h>

#include <scopeline/scopeline.hpp>
#include <thread>

namespace nb = nanobind;

NB_MODULE(nanobind_kernels, module) {
    module.def("call_inside", [](const char* name, nb::callable callback) {
        SCOPELINE_DYNAMIC_SCOPE(name);
        return callback();
    });
    module.def("call_inside_guard", [](nb::callable callback) {
        SCOPELINE_PERF_GUARD("engine");
        return callback();
    });
    module.def("unlocked", [] {
        const nb::gil_scoped_release released;
        SCOPELINE_SCOPE("unlocked");
    });
    // The thread gets a new Python thread state for each callback, and runs scopes in between.
    module.def("from_native_thread", [](nb::callable callback) {
        const nb::gil_scoped_release released;
        std::thread([&] {
            for (int turn = 0; turn < 3; ++turn) {
                SCOPELINE_SCOPE("native thread");
                const nb::gil_scoped_acquire acquired;
                callback();
            }
        }).join();
    });
}
