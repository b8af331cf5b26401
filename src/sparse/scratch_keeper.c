#include "sparse/scratch_keeper.h"

#include <stdlib.h>

typedef struct kept_scratch {
    struct kept_scratch *next;
    storage *storage;
    bool lent;
} kept_scratch;

static void *lend(void *user, int64_t bytes, void *stream) {
    (void)stream;
    scratch_keeper *keeper = user;
    kept_scratch **link = &keeper->kept;
    while (*link && ((*link)->lent || (*link)->storage->bytes < bytes)) link = &(*link)->next;
    if (!*link) {
        kept_scratch *fresh = host_zeros(sizeof *fresh);
        if (!fresh || storage_new(keeper->source, bytes, LASTING, &fresh->storage) != REAMS_OK)
            return free(fresh), NULL;
        *link = fresh;
    }
    (*link)->lent = true;
    return (*link)->storage->data;
}

static void take_back(void *user, void *data, int64_t bytes, void *stream) {
    (void)bytes, (void)stream;
    for (kept_scratch *k = ((scratch_keeper *)user)->kept; k; k = k->next)
        if (k->storage->data == data) k->lent = false;
}

reams_context keeping_scratch(const reams_context *ctx, scratch_keeper *keeper) {
    reams_context keeping = *ctx;
    keeping.allocator = (reams_allocator){lend, take_back, keeper};
    return keeping;
}

void mark_kept_scratch(const scratch_keeper *keeper) {
    for (const kept_scratch *k = keeper->kept; k; k = k->next)
        end_use(keeper->source, &(storage_use){k->storage, true}, 1);
}

void release_kept_scratch(scratch_keeper *keeper) {
    for (kept_scratch *k = keeper->kept, *next = NULL; k; k = next) {
        next = k->next;
        storage_release(k->storage);
        free(k);
    }
}
