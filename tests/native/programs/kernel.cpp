// Compiled with and without its scopes.
#ifdef WITH_SCOPES
#include <scopeline/scopeline.hpp>
#endif

extern "C" float dot(const float* left, const float* right, int count) {
#ifdef WITH_SCOPES
    SCOPELINE_PERF_GUARD("info");
    SCOPELINE_FUNCTION();
#endif
    float sum = 0;
    for (int at = 0; at < count; ++at) {
#ifdef WITH_SCOPES
        SCOPELINE_SCOPE("step");
        SCOPELINE_DYNAMIC_SCOPE(at % 2 ? "odd" : "even");
#endif
        sum += left[at] * right[at];
    }
    return sum;
}
