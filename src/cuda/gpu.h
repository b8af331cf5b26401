/* The CUDA back end, as the runtime sees it. */
#pragma once
#include "core/backend.h"

/* Finds the GPU and checks that it can work, or says what to install. Its context starts on first use. The
 * device comes retained. */
reams_status gpu_open(int32_t ordinal, device **out);
