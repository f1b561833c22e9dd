// Times two kernels on a stream, without synchronising between them.
//
//   nvcc -std=c++17 -c saxpy.cu $(scopeline config --cflags)
//   c++ saxpy.o -o saxpy $(scopeline config --libs) -L"$CUDA_HOME/lib64" -lcudart
#include <cstdio>
#include <scopeline/scopeline.hpp>

__global__ void saxpy(float a, const float* x, float* y, int count) {
    const int at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at < count) y[at] += a * x[at];
}

int main() {
    constexpr int count = 1 << 26, threads = 256;
    float* values;
    cudaStream_t stream;
    if (cudaMalloc(&values, 2 * count * sizeof(float)) || cudaStreamCreate(&stream)) {
        std::fprintf(stderr, "%s\n", cudaGetErrorString(cudaGetLastError()));
        return 1;
    }
    cudaMemsetAsync(values, 0, 2 * count * sizeof(float), stream);

    SCOPELINE_CUDA_PERF_GUARD("info", stream);
    for (int step = 0; step < 100; ++step) {
        SCOPELINE_CUDA_SCOPE("large", stream);
        saxpy<<<count / threads, threads, 0, stream>>>(2, values, values + count, count);
    }
    for (int step = 0; step < 100; ++step) {
        SCOPELINE_CUDA_SCOPE("small", stream);
        saxpy<<<1, threads, 0, stream>>>(2, values, values + count, threads);
    }
}
