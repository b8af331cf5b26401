/* An array that grows as a file is read, so that its memory follows what the file really holds. */
#pragma once
#include "core/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* It starts as {0}, and free(data) ends it. */
typedef struct growing {
    void *data;
    int64_t bytes, room;
} growing;

static inline reams_status append_bytes(growing *g, const void *from, int64_t bytes) {
    if (!g->data || g->bytes + bytes > g->room) {
        const int64_t room = 2 * (g->bytes + bytes) + 1;
        void *longer = realloc(g->data, (size_t)room);
        if (!longer)
            return fail(REAMS_ERROR_MEMORY, "out of host memory, asking for %" PRId64 " bytes", room);
        g->data = longer, g->room = room;
    }
    memcpy((char *)g->data + g->bytes, from, (size_t)bytes);
    g->bytes += bytes;
    return REAMS_OK;
}

#define APPEND(g, item) append_bytes(g, &(item), sizeof(item))
#define COUNT_IN(g, type) ((g)->bytes / (int64_t)sizeof(type))
