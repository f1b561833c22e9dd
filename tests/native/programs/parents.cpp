// Threads that come and go, and OpenMP's, work for two parents while another thread reads.
#include <atomic>
#include <cstdio>
#include <future>
#include <scopeline/scopeline.hpp>
#include <string>
#include <thread>

namespace {

void gemm() {
    SCOPELINE_SCOPE("gemm");
    const scopeline::Parent parent = scopeline::here();
#ifdef _OPENMP
#pragma omp parallel for num_threads(4)
#endif
    for (int tile = 0; tile < 8; ++tile) {
        SCOPELINE_SCOPE_UNDER(parent, "tile");
    }
    std::async(std::launch::async, [&] {
        SCOPELINE_DYNAMIC_SCOPE_UNDER(parent, std::string("copy"));
        SCOPELINE_SCOPE_UNDER(scopeline::ROOT, "log");
    }).get();
}

}  // namespace

int main() {
    scopeline::Profiler profiler;
    std::atomic<bool> done{false};
    std::thread reader([&] {
        while (!done) profiler.snapshot();
    });
    std::thread other([] {
        SCOPELINE_SCOPE("attention");
        for (int layer = 0; layer < 10; ++layer) gemm();
    });
    for (int layer = 0; layer < 20; ++layer) {
        SCOPELINE_SCOPE("ffn");
        gemm();
    }
    other.join();
    done = true;
    reader.join();
    for (const scopeline::Row& row : profiler.stop())
        std::printf("%s %d\n", row.path, static_cast<int>(row.calls));
}
