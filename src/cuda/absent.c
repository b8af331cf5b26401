/* Stands for the whole back end in a build without the CUDA toolkit's headers. */
#include "cuda/gpu.h"

reams_status gpu_open(int32_t ordinal, device **out) {
    (void)ordinal, (void)out;
    return fail(REAMS_ERROR_UNAVAILABLE, "this Reams was built without the CUDA toolkit's headers");
}

bool gpu_has_compiler(device *d) { return (void)d, false; }
