#include <scopeline/scopeline.h>
#include <stdio.h>

#define ROW(field) printf("%zu ", offsetof(scopeline_row, field))
#define OPTION(field) printf("%zu ", offsetof(scopeline_options, field))
#define MEMORY(field) printf("%zu ", offsetof(scopeline_memory, field))

int main(void) {
    ROW(path), ROW(name), ROW(calls), ROW(open), ROW(total_ns), ROW(self_ns), ROW(min_ns);
    ROW(max_ns), ROW(mean_ns), ROW(std_ns), ROW(p50_ns), ROW(p90_ns), ROW(p99_ns), ROW(percent);
    ROW(gpu_calls), ROW(gpu_ns), ROW(gpu_self_ns), ROW(gpu_min_ns), ROW(gpu_max_ns);
    OPTION(size), OPTION(events), OPTION(cuda), OPTION(nvtx), OPTION(shapes), OPTION(memory);
    OPTION(output), OPTION(interval), OPTION(skip), OPTION(record), OPTION(every);
    MEMORY(key), MEMORY(outputs), MEMORY(real_memory_size), MEMORY(reserved_memory_size);
    MEMORY(max_real_memory_size), MEMORY(max_reserved_memory_size);
    printf("%zu", sizeof(scopeline_memory));
    return 0;
}
