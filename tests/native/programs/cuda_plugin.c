#include <scopeline/scopeline.h>

void timed(void* stream) {
    SCOPELINE_CUDA_SCOPE("native", stream);
    SCOPELINE_SCOPE("host");
}
