#include "cuda/driver.hpp"

#include <atomic>
#include <memory>
#include "os/fork.hpp"
#include "os/libraries.hpp"

namespace scopeline::detail::cuda {
namespace {

constexpr Result not_initialised = 3, deinitialised = 4, stub_library = 34, no_device = 100,
                 invalid_context = 201, context_destroyed = 709;

std::atomic<const Driver*> loaded{nullptr};
std::atomic<bool> was_ready{false}, stopped{false};
std::atomic<unsigned long long> loads_searched{0};

std::atomic<const char*> unavailable_reason{"no CUDA driver (libcuda.so.1) is loaded"};
// Of the error that did most harm. The driver's own string: it is never unloaded.
std::atomic<const char*> error_name{nullptr};
std::atomic<Result> error_code{success};

// Searching for a library costs microseconds, so it waits until the process has loaded another.
const Driver* find_driver() {
    const unsigned long long loads = libraries_loaded();
    if (loads == loads_searched) return nullptr;
    void* library = loaded_library("libcuda.so.1");
    if (!library) {
        loads_searched = loads;
        return nullptr;
    }
    auto found = std::make_unique<Driver>();
#define SCOPELINE_RESOLVE(name, ...) \
    found->name = function_in<decltype(found->name)>(library, #name);
    SCOPELINE_REQUIRED_CUDA(SCOPELINE_RESOLVE)
    SCOPELINE_OPTIONAL_CUDA(SCOPELINE_RESOLVE)
    if (found->cuEventElapsedTime_v2) found->cuEventElapsedTime = found->cuEventElapsedTime_v2;
#define SCOPELINE_REQUIRE(name, ...)                       \
    if (!found->name) {                                    \
        note_unavailable("the CUDA driver has no " #name); \
        stopped = true;                                    \
        return nullptr;                                    \
    }
    SCOPELINE_REQUIRED_CUDA(SCOPELINE_REQUIRE)

    const Driver* first = nullptr;
    return loaded.compare_exchange_strong(first, found.get()) ? found.release() : first;
}

const char* reason_if_unavailable(Result failure) {
    switch (failure) {
        case not_initialised:
            return "the program had not initialised CUDA yet";
        case deinitialised:
            return "the CUDA driver had shut down";
        case stub_library:
            return "the loaded libcuda.so.1 is the toolkit's stub";
        case no_device:
            return "there is no CUDA device";
        case invalid_context:
            return "the thread had no CUDA context";
        case context_destroyed:
            return "the CUDA context was destroyed or reset";
        case 802:
            return "the CUDA system was not ready";
        case 803:
        case 804:
            return "the CUDA driver does not match the kernel module or the device";
    }
    return nullptr;
}

}  // namespace

const Driver* attach(ContextHandle& current) {
    if (!may_call_driver()) return nullptr;
    const Driver* found = loaded.load(std::memory_order_acquire);
    if (!found && !(found = find_driver())) return nullptr;
    // A passive probe: it fails until the application has called cuInit.
    if (const Result result = found->cuCtxGetCurrent(&current); result != success) {
        if (classify(result) != Skip::unavailable) note_unavailable("the CUDA driver is failing");
        return nullptr;
    }
    if (!was_ready.load(std::memory_order_relaxed)) was_ready = true;
    return found;
}

bool is_ready() {
    ContextHandle current;
    return was_ready.load(std::memory_order_relaxed) ? may_call_driver()
                                                     : attach(current) != nullptr;
}

const Driver& driver() { return *loaded.load(std::memory_order_acquire); }

bool may_call_driver() { return !stopped.load(std::memory_order_relaxed); }

void stop_calling_driver() {
    if (!stopped.exchange(true) && was_ready) note_unavailable("the process was exiting");
}

SCOPELINE_AT_LOAD ResetAfterFork forget_driver({[] {
    if (was_ready && !stopped.exchange(true))
        note_unavailable("CUDA cannot be used in a forked child");
}});

Skip classify(Result failure) {
    if (const char* reason = reason_if_unavailable(failure)) {
        note_unavailable(reason);
        if (failure == deinitialised) stopped = true;
        return Skip::unavailable;
    }
    if (failure >= 900 && failure <= 907) return Skip::capture;
    if (!is_sticky(error_code)) {
        const char* name = nullptr;
        error_name = driver().cuGetErrorName(failure, &name) == success ? name : nullptr;
        error_code = failure;
    }
    return Skip::error;
}

// The context answers with these until the process restarts.
bool is_sticky(Result failure) {
    return failure == 214 || failure == 226 || failure == 700 || failure == 702 || failure == 710 ||
           (failure >= 714 && failure <= 719) || failure == 721 || failure == 810 || failure == 911;
}

bool is_destroyed_context(Result failure) { return failure == context_destroyed; }

void note_unavailable(const char* reason) { unavailable_reason = reason; }

std::string reason_for(Skip skip) {
    if (skip == Skip::unavailable) return unavailable_reason.load();
    const char* name = error_name;
    return "the CUDA driver reported error " + std::to_string(error_code) +
           (name ? " (" + std::string(name) + ")" : "");
}

}  // namespace scopeline::detail::cuda
