/* Reference-counted memory on one device, which knows the streams that have used it. */
#pragma once
#include "core/backend.h"

struct storage {
    atomic_llong references;
    device *device;
    char *data;
    int64_t bytes;
    bool read_only, wrapped;
    atomic_int exports;

    reams_allocator allocator; /* the caller's, if the memory is theirs to take back ... */
    void *home_stream;         /* ... on this stream */
    void (*deleter)(void *user);
    void *user;

    _Atomic stream_set users;   /* every stream that has touched it */
    _Atomic stream_set writers; /* those that have written it */
    _Atomic stream_set current; /* those that are ordered after the last write */

    storage *next_retired; /* for the back end, while it waits to call the deleter */
    void *retired_at;
};

/* Where memory is that will never be read: an aligned address that is not NULL, which means "not wanted". */
extern char nowhere[];

typedef reams_status memory_source(const reams_context *ctx, int64_t bytes, lifetime life, void **data);

/* From the context's allocator, or else from the back end's. */
memory_source fresh_memory;

reams_status storage_new(const reams_context *ctx, memory_source *source, int64_t bytes, lifetime life,
                         storage **out);
reams_status storage_wrap(device *d, void *data, int64_t bytes, const reams_wrap_options *options,
                          storage **out);
storage *storage_retain(storage *s);
void storage_release(storage *s);

/* Exchanges the memory of two storages of ours on one device, with all that is known about it. */
void storage_swap_memory(storage *a, storage *b);

/* For a back end's `retire`: gives foreign memory back to its owner, and frees the struct. */
void storage_finish(storage *s);
static inline bool storage_is_foreign(const storage *s) { return s->wrapped || s->allocator.allocate; }

/* Work on the context's stream goes between these two, which order it after other streams' work on the same
 * memory, and keep the memory alive until it is done. */
typedef struct storage_use {
    storage *storage; /* may be NULL */
    bool writes;
} storage_use;

reams_status begin_use(const reams_context *ctx, const storage_use *uses, int count);
void end_use(const reams_context *ctx, const storage_use *uses, int count);
