/* Stream-ordered memory from our own pool, and its return. */
#pragma once
#include "cuda/device.h"

reams_status gpu_allocate(const reams_context *ctx, int64_t bytes, lifetime life, void **data);
void gpu_free_scratch(const reams_context *ctx, void *data, int64_t bytes);
void gpu_retire(storage *s);
reams_status gpu_upload(const reams_context *ctx, void *to, const void *from, int64_t bytes);
reams_status gpu_download(const reams_context *ctx, void *to, const void *from, int64_t bytes);

/* Runs the deleters of foreign memory that the GPU has finished with. Needs the GPU entered, and no lock
 * held. */
void collect_retired(gpu *g);
