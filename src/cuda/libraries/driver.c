#include "cuda/libraries/driver.h"

struct driver_functions cu;

static const char *const names[] = {DRIVER_FUNCTIONS(FUNCTION_NAME) NULL};
library driver_library = {
    .title = "the NVIDIA driver", .file = "libcuda.so.1", .names = names, .functions = &cu};

reams_status cu_check(CUresult result, const char *step) {
    if (result == CUDA_SUCCESS) return REAMS_OK;
    const char *words = NULL;
    cu.cuGetErrorString(result, &words);
    return fail(result == CUDA_ERROR_OUT_OF_MEMORY ? REAMS_ERROR_MEMORY : REAMS_ERROR_DEVICE,
                "cannot %s: %s (CUDA error %d)", step, words ? words : "unknown error", (int)result);
}
