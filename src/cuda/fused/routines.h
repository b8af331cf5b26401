/* The GPU's part of the back end for routines. */
#pragma once
#include "cuda/runtime/kernels.h"

reams_status gpu_translate(const reams_context *ctx, const routine *r, translation **out);
reams_status gpu_run_routine(const reams_context *ctx, const translation *t, index64 *words);

reams_status want_routine(kernel_set *set, const translation *t);
