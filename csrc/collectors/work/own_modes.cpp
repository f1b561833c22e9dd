#include "collectors/work/own_modes.hpp"

#include <atomic>

#include "base/error_boundary.hpp"
#include "os/imports.hpp"
#include "os/thread.hpp"

namespace scopeline::detail {
namespace {

constexpr const char* asks_for_modes = "_ZN3c104impl21dispatch_mode_enabledEv";

struct OwnModes {
    int64_t count = 0;
};

Import<bool()> kernel_libraries[] = {{"libtorch_cpu.so", asks_for_modes},
                                     {"libtorch_cuda.so", asks_for_modes}};
int64_t (*mode_count)();

bool has_other_mode() {
    return kernel_libraries[0].original() &&
           mode_count() > error_boundary([] { return thread_specific<OwnModes>().count; });
}

}  // namespace

void hide_own_modes(int64_t count) noexcept {
    error_boundary([&] { thread_specific<OwnModes>().count = count; });
    static std::atomic<bool> is_patched{false};
    if (is_patched.exchange(true)) return;
    mode_count = reinterpret_cast<int64_t (*)()>(
        imported_function("libc10.so", "_ZN3c104impl20TorchDispatchModeTLS9stack_lenEv"));
    for (Import<bool()>& library : kernel_libraries)
        if (!mode_count || !library.redirect(has_other_mode)) break;
}

}  // namespace scopeline::detail
