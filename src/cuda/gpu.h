/* The CUDA back end, as the runtime sees it. */
#pragma once
#include "core/backend.h"

/* Finds the GPU, or says what is missing. Its context starts on first use. The device comes retained. */
reams_status gpu_open(int32_t ordinal, device **out);

/* Whether kernels could be compiled for it. */
bool gpu_has_compiler(device *d);
