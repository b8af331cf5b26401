/* An allocator that keeps what it is given back, so that work which is repeated allocates only the first
 * time, and a recording of it can count on its scratch. All of that work must be on one stream at a time. */
#pragma once
#include "core/storage.h"

typedef struct scratch_keeper {
    const reams_context *source;
    struct kept_scratch *kept;
} scratch_keeper;

/* `ctx`, with the keeper as its allocator. */
reams_context keeping_scratch(const reams_context *ctx, scratch_keeper *keeper);

/* After work on the source's stream, so that the memory outlives it. */
void mark_kept_scratch(const scratch_keeper *keeper);
void release_kept_scratch(scratch_keeper *keeper);
