/* Stream-ordered memory from our own pool, and its return. A card without pools gets plain allocations, and
 * waits for its work before it frees one. */
#pragma once
#include "cuda/runtime/device.h"

reams_status gpu_allocate(const reams_context *ctx, int64_t bytes, lifetime life, void **data);
void gpu_free_scratch(const reams_context *ctx, void *data, int64_t bytes);
void gpu_retire(storage *s);
reams_status gpu_upload(const reams_context *ctx, void *to, const void *from, int64_t bytes);
reams_status gpu_download(const reams_context *ctx, void *to, const void *from, int64_t bytes);
