/* Uses the whole C interface. It prints what it read, so that it also runs compiled out. */
#include <errno.h>
#include <scopeline/scopeline.h>
#include <string.h>

#include "check.h"

static int kernel(int value) {
    SCOPELINE_FUNCTION();
    if (value % 2) return value;
    SCOPELINE_SCOPE("even");
    return 0;
}

static void print_rows(const char* title, scopeline_profile* profile) {
    const scopeline_row* row;
    printf("%s:", title);
    for (size_t at = 0; (row = scopeline_row_at(profile, at)); ++at) {
        printf(" %s=%d+%d", row->path, (int)row->calls, (int)row->open);
        CHECK(scopeline_find_row(profile, row->path)->total_ns == row->total_ns);
        CHECK(row->self_ns <= row->total_ns && row->total_ns <= scopeline_wall_ns(profile));
        CHECK(row->calls ? row->min_ns <= row->p50_ns && row->p99_ns <= row->max_ns
                         : row->min_ns == -1 && row->mean_ns == -1);
        CHECK(strstr(scopeline_report(profile), row->name));
    }
    printf(" unmatched=%d\n", (int)scopeline_dropped(profile, "unmatched"));
    CHECK(!scopeline_find_row(profile, "missing"));
    scopeline_profile_free(profile);
}

int main(void) {
    scopeline_options options = SCOPELINE_DEFAULT_OPTIONS;
    options.events = 0;
    scopeline_profiler* profiler = scopeline_start(NULL);
    const scopeline_token stale = scopeline_begin("outer");
    scopeline_profile_free(scopeline_stop(profiler));

    profiler = scopeline_start(&options);
    char name[] = "outer";
    errno = EDOM;
    const scopeline_token outer = scopeline_begin(name);
    CHECK(errno == EDOM);
    strcpy(name, "gone");
    scopeline_end(stale);
    kernel(1);
    scopeline_reset(profiler);
    for (int value = 0; value < 100; ++value) kernel(value);
    print_rows("snapshot", scopeline_snapshot(profiler));
    scopeline_end(outer);
    scopeline_end(outer);

    scopeline_reset(NULL);
    scopeline_end(scopeline_begin(NULL));
    scopeline_end(scopeline_begin(""));
    print_rows("final", scopeline_stop(profiler));
    print_rows("null", scopeline_stop(NULL));

    SCOPELINE_PERF_GUARD("info");
    SCOPELINE_SCOPE("bad \xff\n");
    return kernel(0);
}
