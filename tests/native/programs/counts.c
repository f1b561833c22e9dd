#include <scopeline/scopeline.h>
#include <stdio.h>

int main(void) {
    scopeline_profiler* profiler = scopeline_start(NULL);
    scopeline_profile* profile;
    size_t size;
    for (size = 1; size <= 4; ++size) {
        SCOPELINE_SCOPE("copy");
        SCOPELINE_COUNT("bytes", size);
        scopeline_count("bytes", 0.5);
    }
    profile = scopeline_stop(profiler);
    printf("%g %g\n%s", scopeline_count_of(profile, "copy", "bytes"),
           scopeline_count_of(profile, "copy", NULL), scopeline_report(profile));
    scopeline_profile_free(profile);
    return 0;
}
