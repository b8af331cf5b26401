/* Our kernels for work on each element, and for reductions. */
#pragma once
#include "cuda/runtime/launches.h"

/* See backend.h. */
int gpu_sum_length(int64_t rows, bool along_memory);

lister list_map, list_sum, list_first_failure;
