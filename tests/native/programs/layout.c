#include <scopeline/scopeline.h>
#include <stdio.h>

#define ROW(field) printf("%zu ", offsetof(scopeline_row, field))
#define OPTION(field) printf("%zu ", offsetof(scopeline_options, field))

int main(void) {
    ROW(path), ROW(name), ROW(calls), ROW(open), ROW(total_ns), ROW(self_ns), ROW(min_ns);
    ROW(max_ns), ROW(mean_ns), ROW(std_ns), ROW(p50_ns), ROW(p90_ns), ROW(p99_ns), ROW(percent);
    ROW(gpu_calls), ROW(gpu_ns), ROW(gpu_self_ns), ROW(gpu_min_ns), ROW(gpu_max_ns);
    OPTION(size), OPTION(events), OPTION(cuda), OPTION(nvtx);
    OPTION(output), OPTION(interval), OPTION(skip), OPTION(record), OPTION(every);
    return 0;
}
