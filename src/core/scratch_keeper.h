/* A source of scratch that keeps what it is given back, so that work which is repeated allocates only the
 * first time, and a recording of it can count on its scratch. All of that work must be on one stream at a
 * time. */
#pragma once
#include "core/storage.h"

typedef struct scratch_keeper {
    const reams_context *source;
    struct kept_scratch *kept;
} scratch_keeper;

/* `ctx`, with its scratch coming from the keeper, which gets what it lacks from `ctx` for as long as that
 * lives. */
reams_context keeping_scratch(const reams_context *ctx, scratch_keeper *keeper);

reams_status lend_scratch(scratch_keeper *keeper, int64_t bytes, void **data);
void take_scratch_back(scratch_keeper *keeper, const void *data);

/* After work on the source's stream, so that the memory outlives it. */
void mark_kept_scratch(const scratch_keeper *keeper);

/* For an owner that marks the memory itself. Fills `uses` unless it is NULL, and returns how many there are.
 */
int list_kept_scratch(const scratch_keeper *keeper, storage_use *uses);
void release_kept_scratch(scratch_keeper *keeper);
