/* Where a context's memory comes from: its keeper if it has one, nowhere while it has a tape, and otherwise
 * the device. */
#pragma once
#include "core/storage.h"

reams_status memory_allocate(const reams_context *ctx, int64_t bytes, lifetime life, void **data);
void scratch_free(const reams_context *ctx, void *data, int64_t bytes);
