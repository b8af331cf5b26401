#include "core/scratch_keeper.h"

#include <stdlib.h>

typedef struct kept_scratch {
    struct kept_scratch *next;
    storage *storage;
    bool lent;
} kept_scratch;

reams_context keeping_scratch(const reams_context *ctx, scratch_keeper *keeper) {
    reams_context keeping = *ctx;
    keeper->source = ctx, keeping.keeper = keeper;
    return keeping;
}

/* The first that fits, with new ones last, so that the same requests always get the same memory. */
reams_status lend_scratch(scratch_keeper *keeper, int64_t bytes, void **data) {
    kept_scratch **link = &keeper->kept;
    while (*link && ((*link)->lent || (*link)->storage->bytes < bytes)) link = &(*link)->next;
    if (!*link) {
        kept_scratch *fresh = host_zeros(sizeof *fresh);
        reams_status status = fresh
                                  ? storage_new(keeper->source, fresh_memory, bytes, LASTING, &fresh->storage)
                                  : REAMS_ERROR_MEMORY;
        if (status != REAMS_OK) return free(fresh), status;
        end_use(keeper->source, &(storage_use){fresh->storage, true},
                1); /* allocating is ordered on the stream */
        *link = fresh;
    }
    (*link)->lent = true;
    *data = (*link)->storage->data;
    return REAMS_OK;
}

void take_scratch_back(scratch_keeper *keeper, const void *data) {
    for (kept_scratch *k = keeper->kept; k; k = k->next)
        if (k->storage->data == data) k->lent = false;
}

int list_kept_scratch(const scratch_keeper *keeper, storage_use *uses) {
    int count = 0;
    for (const kept_scratch *k = keeper->kept; k; k = k->next, count++)
        if (uses) uses[count] = (storage_use){k->storage, true};
    return count;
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
    keeper->kept = NULL;
}
