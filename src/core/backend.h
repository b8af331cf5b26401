/* Devices, contexts, and the table that each back end fills. */
#pragma once
#include "core/events.h"
#include "core/memory.h"
#include "core/record.h"

#include <stdatomic.h>

typedef struct device device;
typedef struct storage storage;

/* A set of a device's streams, one bit each. */
typedef uint64_t stream_set;

/* Scratch is freed within the call that made it, so a captured graph may own it. */
typedef enum lifetime { LASTING, SCRATCH } lifetime;

typedef enum fitness { UNFIT, ABLE, BEST } fitness;

/* One way to run records. The preferred provider runs if it is able, and else the first that fits best. */
typedef struct provider {
    const char *name;
    fitness (*fit)(const reams_context *ctx, const record *r);
    reams_status (*run)(const reams_context *ctx, const record *r);
} provider;

/* Work on a device's stream, kept so that it can be run again at little cost. */
typedef struct recording recording;
typedef reams_status work_issuer(const reams_context *ctx, void *argument);

typedef struct backend {
    reams_status (*allocate)(const reams_context *ctx, int64_t bytes, lifetime life, void **data);
    void (*free_scratch)(const reams_context *ctx, void *data, int64_t bytes);
    void (*retire)(storage *s); /* frees s and its memory once its streams are done with it */

    /* Both leave the host's memory free to use on return. */
    reams_status (*upload)(const reams_context *ctx, void *to, const void *from, int64_t bytes);
    reams_status (*download)(const reams_context *ctx, void *to, const void *from, int64_t bytes);

    /* NULL on a device without streams. */
    stream_set (*own_stream)(const reams_context *ctx);
    reams_status (*wait_for)(const reams_context *ctx, stream_set others);
    /* Notes how far the context's stream has been filled. If no memory's release hangs on that, it may wait
     * to do so until another stream asks. */
    stream_set (*mark)(const reams_context *ctx, bool guards_memory);
    bool (*is_capturing)(const reams_context *ctx);
    reams_status (*synchronize)(const reams_context *ctx);

    /* NULL on a device where issuing work again costs no more. See core/replay.h. */
    reams_status (*capture)(const reams_context *ctx, work_issuer *issue, void *argument, recording **out);
    reams_status (*replay)(const reams_context *ctx, recording *work);
    void (*forget)(device *d, recording *work); /* replays that are queued still run */

    const provider *const *providers;                                           /* ends with NULL */
    reams_status (*check_provider)(const reams_context *ctx, const char *name); /* is it here to use? */
    int32_t library_count;
    void (*describe_library)(const reams_context *ctx, int32_t index, reams_library *library);
    void (*release)(device *d);
} backend;

struct device {
    const backend *backend;
    atomic_llong references;
    bool is_host;
    int32_t ordinal;
    char name[20];
    event_log log;
};

/* The two ways in which a caller stops work. See core/cancel.h. */
typedef struct cancelling {
    atomic_bool *requested; /* shared by the library's own copies of a context */
    int32_t (*ask)(void *user);
    void *user;
} cancelling;

struct reams_context {
    device *device;
    void *stream;
    reams_allocator allocator;
    const char *provider;
    int32_t threads;
    cancelling cancelling;
    bool compile_only;             /* kernels are loaded, but nothing is run, and only a keeper allocates */
    struct scratch_keeper *keeper; /* where scratch comes from, if it is to be kept */
    struct tape *tape;             /* where records go instead of running */
};

/* Gives up a reference. A sole owner has nobody to race with, and so spares the locked instruction. */
static inline bool is_last_reference(atomic_llong *references) {
    return *references == 1 || atomic_fetch_sub(references, 1) == 1;
}

/* The host lasts for good, and is not counted. */
static inline device *device_retain(device *d) {
    if (!d->is_host) atomic_fetch_add(&d->references, 1);
    return d;
}

static inline void device_release(device *d) {
    if (!d->is_host) d->backend->release(d);
}

static inline const backend *backend_of(const reams_context *ctx) { return ctx->device->backend; }

static inline bool is_capturing(const reams_context *ctx) {
    return backend_of(ctx)->is_capturing && backend_of(ctx)->is_capturing(ctx);
}
