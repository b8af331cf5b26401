/* One GPU, shared by every context that is open on it. */
#pragma once
#include "core/storage.h"
#include "cuda/driver.h"

enum { STREAM_SLOTS = 64, LEGACY_SLOT = 0, KERNEL_BUCKETS = 64 };
typedef enum vendor { CUBLAS, CUSOLVER, CUSPARSE, MAGMA, VENDOR_COUNT } vendor;

/* What we keep for a caller's stream. The stream itself may be destroyed at any time, so it is known by its
 * number and its work by an event. */
typedef struct stream_slot {
    unsigned long long id;
    CUevent filled; /* recorded after our last work on it */
    pthread_mutex_t lease;
    void *handle[VENDOR_COUNT];
    CUstream aimed_at[VENDOR_COUNT]; /* a new handle is at the legacy stream */
} stream_slot;

typedef struct gpu {
    device base;
    CUdevice handle;
    int architecture, multiprocessors, shared_limit;
    size_t memory;

    pthread_mutex_t lock; /* for starting, and for all below */
    atomic_bool started;
    CUcontext context;
    CUmemoryPool pool;
    CUstream service; /* ours: frees memory after the streams that used it */

    stream_slot slots[STREAM_SLOTS];
    int next_victim;
    atomic_bool legacy_is_unmarked; /* it has work of ours that its slot's event does not follow */
    storage *_Atomic oldest_retired, *newest_retired;
    struct kernel *_Atomic kernels[KERNEL_BUCKETS];
    atomic_uint blocked_types[OP_COUNT]; /* a bit for each type that the blocked algorithm has run on */
} gpu;

static inline gpu *gpu_of(const reams_context *ctx) { return (gpu *)ctx->device; }

/* Driver calls go between these. Entering starts the GPU if need be, makes its context current, and permits
 * the calls that a stream capture elsewhere in the process would forbid. */
typedef struct visit {
    CUstreamCaptureMode mode;
} visit;

reams_status gpu_enter(gpu *g, visit *v);
void gpu_leave(visit *v);

/* Whether this process was forked from one that had started CUDA. */
bool gpu_is_lost(void);
