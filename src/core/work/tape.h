/* Records that were checked once, and are kept to be read, or run many times. While a context has a tape,
 * nothing runs, and its memory is the keeper's or a placeholder. */
#pragma once
#include "core/backend.h"

/* It starts as {0}. */
struct tape {
    record *records;
    int64_t count, room;
    const translation **routines; /* that would run between them, and have code to load */
    int64_t routine_count, routine_room;
};

reams_status tape_append(tape *t, const record *r);
reams_status tape_append_routine(tape *t, const translation *routine);
void release_tape(tape *t);
