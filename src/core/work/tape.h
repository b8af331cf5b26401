/* Records that were checked once, and are kept to be read, or run many times. While a context has a tape,
 * nothing runs, and its memory is the keeper's or a placeholder. */
#pragma once
#include "core/memory.h"
#include "core/record.h"

typedef struct tape {
    record *records; /* free() releases them */
    int64_t count, room;
} tape;

reams_status tape_append(tape *t, const record *r);
