#include "core/work/tape.h"

#include <stdlib.h>
#include <string.h>

static reams_status append(void **list, int64_t *count, int64_t *room, const void *item, size_t bytes) {
    if (*count == *room) {
        void *longer = host_buffer((2 * *room + 16) * (int64_t)bytes);
        if (!longer) return REAMS_ERROR_MEMORY;
        if (*count) memcpy(longer, *list, (size_t)*count * bytes);
        free(*list);
        *list = longer, *room = 2 * *room + 16;
    }
    memcpy((char *)*list + (size_t)(*count)++ * bytes, item, bytes);
    return REAMS_OK;
}

reams_status tape_append(tape *t, const record *r) {
    return append((void **)&t->records, &t->count, &t->room, r, sizeof *r);
}

reams_status tape_append_routine(tape *t, const translation *routine) {
    return append((void **)&t->routines, &t->routine_count, &t->routine_room, (const void *)&routine,
                  sizeof(translation *));
}

void release_tape(tape *t) { free(t->records), free((void *)t->routines); }
