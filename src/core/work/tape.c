#include "core/work/tape.h"

#include <stdlib.h>
#include <string.h>

reams_status tape_append(tape *t, const record *r) {
    if (t->count == t->room) {
        int64_t room = 2 * t->room + 16;
        record *records = host_buffer(room * (int64_t)sizeof *r);
        if (!records) return REAMS_ERROR_MEMORY;
        if (t->count) memcpy(records, t->records, (size_t)t->count * sizeof *r);
        free(t->records);
        t->records = records, t->room = room;
    }
    t->records[t->count++] = *r;
    return REAMS_OK;
}
