/* Devices, contexts, and the table that each back end fills. */
#pragma once
#include "core/events.h"
#include "core/memory.h"
#include "core/record.h"

#include <stdatomic.h>

typedef struct device device;
typedef struct storage storage;
typedef struct tape tape;

/* A set of a device's streams, one bit each. */
typedef uint64_t stream_set;

/* Scratch is freed within the call that made it, so a captured graph may own it. */
typedef enum lifetime { LASTING, SCRATCH } lifetime;

/* How well a route suits a record. */
typedef enum fitness {
    UNFIT,
    ABLE,
    BEST_IN_GRAPH, /* a later route is better, but cannot be captured */
    BEST
} fitness;

/* One way to run one operation's records. It begins a back end's own struct, which adds the fit and the work.
 * core/work/routes.h chooses among them. */
typedef struct route {
    const char *provider;
    bool is_fused; /* it stands for several records, which run instead unless it is best or preferred */
    const char *waits_for; /* what keeps it out of a CUDA graph, or NULL */
} route;

/* One operation's routes, in order of preference. A back end that leaves it to ops/ says so by NO_ROUTES. */
typedef const route *const *route_list;
#define ROUTES(...) ((const route *const[]){__VA_ARGS__, NULL})
#define NO_ROUTES ((const route *const[]){NULL})

/* Work on a device's stream, kept so that it can be run again at little cost. */
typedef struct recording recording;
typedef reams_status work_issuer(const reams_context *ctx, void *argument);

/* A routine (see routine/routine.h) as one device runs it. It begins a back end's own struct. */
typedef struct routine routine;
typedef struct translation {
    const char *provider;
    char manner[64];       /* such as "a member in each thread" */
    int members_in_part;   /* whose terms make one partial total */
    bool likes_batch_last; /* it is quickest where neighbouring members lie side by side */
    void (*release)(struct translation *t);
    bool sums_lines; /* for the ports that allow it; no part then spans two lines */
} translation;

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

    /* NULL on a device where issuing work again costs no more. See core/work/replay.h. */
    reams_status (*capture)(const reams_context *ctx, work_issuer *issue, void *argument, recording **out);
    reams_status (*replay)(const reams_context *ctx, recording *work);
    void (*forget)(device *d, recording *work); /* replays that are queued still run */

    const route_list *routes; /* by op_code */
    fitness (*fit)(const reams_context *ctx, const route *way, const record *r);
    reams_status (*run)(const reams_context *ctx, const route *way, const record *r);
    /* For leaf_rows_for(), or NULL. */
    int64_t (*leaf_rows)(const record *r);
    /* How many of so many rows one pass of OP_SUM should take at a time, for so many columns in all the
     * members; NULL for the usual lengths. */
    int (*sum_length)(int64_t rows, int64_t columns, reams_dtype dtype, bool along_memory);
    /* Likewise, what takes the place of SUM_FEWEST_ACROSS. */
    int (*fewest_across)(int64_t rows, int64_t columns, reams_dtype dtype);
    /* For prepare_tape. The first is NULL where there is nothing to load; the second comes after it. */
    reams_status (*load)(const reams_context *ctx, const tape *t, bool for_graph);
    reams_status (*measure_scratch)(const reams_context *ctx, const route *way, const record *r,
                                    int64_t *bytes);

    /* REAMS_ERROR_UNAVAILABLE, with the reason, for a routine that the device cannot take whole. A
     * translation lasts as long as its routine, and serves every context with that ordinal and provider. */
    reams_status (*translate)(const reams_context *ctx, const routine *r, translation **out);
    /* The words are those of kernels/fused/words.h, and may be changed. With a tape, nothing runs. */
    reams_status (*run_routine)(const reams_context *ctx, const translation *t, index64 *words);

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
    struct scratch_keeper *keeper; /* where scratch comes from, if it is to be kept */
    tape *tape;                    /* where records go instead of running; see core/work/tape.h */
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

static inline bool has_streams(const reams_context *ctx) { return backend_of(ctx)->own_stream; }

static inline bool is_capturing(const reams_context *ctx) {
    return backend_of(ctx)->is_capturing && backend_of(ctx)->is_capturing(ctx);
}
