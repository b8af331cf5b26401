/* OP_SUM and OP_ONE_NORM. */
#pragma once
#include "cuda/runtime/launches.h"

/* See backend.h. */
int gpu_sum_length(int64_t rows, int64_t results, reams_dtype dtype, bool along_memory);
int gpu_fewest_across(int64_t rows, int64_t results, reams_dtype dtype);

fitness one_norm_fit(const record *r);
lister list_sum, list_one_norm;
