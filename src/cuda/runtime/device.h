/* One GPU, shared by every context that is open on it. */
#pragma once
#include "core/allocation.h"
#include "cuda/libraries/compiler.h"
#include "cuda/libraries/driver.h"
#include "cuda/libraries/vendors.h"

enum { STREAM_SLOTS = 64, LEGACY_SLOT = 0, KERNEL_BUCKETS = 64 };

/* What we keep for a caller's stream. The stream itself may be destroyed at any time, so it is known by its
 * number and its work by an event. */
typedef struct stream_slot {
    unsigned long long id;
    CUevent filled; /* recorded after our last work on it */
    pthread_mutex_t lease;
    void *handle[VENDOR_COUNT];
    CUstream aimed_at[VENDOR_COUNT]; /* a new handle is at the legacy stream */
} stream_slot;

/* See tallies.h. */
typedef struct stream_tally {
    unsigned long long stream_id;
    struct tally *memory;
} stream_tally;

typedef struct gpu {
    device base;
    backend functions;
    CUdevice handle;
    char model[128];
    int architecture, multiprocessors, shared_limit, driver_version;
    size_t memory;
    bool has_pools, runs_blocks_together;
    const char *against_cuda13; /* why only CUDA 12's libraries will do, or NULL */
    compiler compiler;

    pthread_mutex_t lock; /* for starting, and for all below */
    atomic_bool started;
    CUcontext context;
    CUmemoryPool pool;
    CUstream service; /* ours: frees memory after the streams that used it */

    stream_slot slots[STREAM_SLOTS];
    int next_victim;
    stream_tally tallies[STREAM_SLOTS];
    atomic_int tally_count;
    atomic_bool legacy_is_unmarked; /* it has work of ours that its slot's event does not follow */
    storage *_Atomic oldest_retired, *newest_retired;
    struct kernel *_Atomic kernels[KERNEL_BUCKETS];
} gpu;

static inline gpu *gpu_of(const reams_context *ctx) { return (gpu *)ctx->device; }

/* Other cards' tensor cores take double precision slowly, or not at all. */
static inline bool has_double_tensor_cores(const gpu *g) {
    const int card = g->compiler.architecture;
    return card == 80 || card == 90 || card == 100;
}

/* Driver calls go between these. Entering starts the GPU if need be, makes its context current, and permits
 * the calls that a stream capture elsewhere in the process would forbid. */
typedef struct visit {
    CUstreamCaptureMode mode;
} visit;

reams_status gpu_enter(gpu *g, visit *v);
void gpu_leave(visit *v);

/* If the GPU was started: enters it, lets `empty` release what the layers above hold, and stops it. */
void gpu_stop(gpu *g, void (*empty)(gpu *g));

/* A GPU is lost to a process that was forked from one that had begun to watch. */
void watch_for_fork(void);
bool gpu_is_lost(void);
reams_status check_not_forked(void);
