#include <pthread.h>
#include <scopeline/scopeline.h>
#include <stdio.h>

static void* work(void* parent) {
    SCOPELINE_SCOPE_UNDER(*(scopeline_parent*)parent, "work");
    SCOPELINE_SCOPE_UNDER(SCOPELINE_ROOT, "log");
    return parent;
}

int main(void) {
    scopeline_profiler* profiler = scopeline_start(NULL);
    const scopeline_token request = scopeline_begin("request");
    scopeline_parent parent = scopeline_here();
    scopeline_profile* profile;
    const scopeline_row* row;
    size_t at;
    pthread_t thread;
    pthread_create(&thread, NULL, work, &parent);
    pthread_join(thread, NULL);
    scopeline_end(scopeline_begin_under(parent, NULL));
    scopeline_end(request);
    profile = scopeline_stop(profiler);
    for (at = 0; (row = scopeline_row_at(profile, at)); ++at)
        printf("%s %d\n", row->path, (int)row->calls);
    scopeline_profile_free(profile);
    return 0;
}
