// Times work on the stand-in driver, and exits with more of it pending.
#include <scopeline/scopeline.hpp>
#include <thread>

#include "check.h"

extern "C" {
void stand_in_act_as_application(bool);
int stand_in_launch(void* stream, int64_t nanoseconds);
int cuInit(unsigned);
int cuDevicePrimaryCtxRetain(void** context, int device);
int cuCtxSetCurrent(void* context);
int cuStreamCreate(void** stream, unsigned flags);
}

namespace {

void* stream;

void launch(int64_t nanoseconds) {
    stand_in_act_as_application(true);
    CHECK(stand_in_launch(stream, nanoseconds) == 0);
    stand_in_act_as_application(false);
}

}  // namespace

int main() {
    void* context;
    stand_in_act_as_application(true);
    CHECK(!cuInit(0) && !cuDevicePrimaryCtxRetain(&context, 1) && !cuCtxSetCurrent(context));
    CHECK(!cuStreamCreate(&stream, 1));
    stand_in_act_as_application(false);
    {
        SCOPELINE_CUDA_PERF_GUARD("info", stream);
        scopeline::Profiler window;
        const auto work = [] {
            for (int call = 0; call < 200; ++call) {
                SCOPELINE_CUDA_SCOPE("gemm", stream);
                SCOPELINE_SCOPE("host");
                launch(100'000);
            }
        };
        std::thread other(work);
        work();
        other.join();
        const scopeline::Profile profile = window.stop();
        const scopeline::Row& gemm = *profile.find("info/gemm");
        CHECK(gemm.gpu_calls == 200 && gemm.gpu_min_ns > 99'000 && gemm.gpu_self_ns == gemm.gpu_ns);
        CHECK(profile.find("gemm")->gpu_calls == 200 && profile.find("gemm/host")->gpu_ns == -1);
    }
    scopeline_start(nullptr);
    SCOPELINE_CUDA_SCOPE("pending", stream);
    launch(1'000'000'000'000);
}
